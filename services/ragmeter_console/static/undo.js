// This tab's own reviews, which undo walks back through from any review page.

import { api, go } from "./common.js";

const DEPTH = 100;
const read = () => JSON.parse(sessionStorage.getItem("reviews") ?? "[]");
const write = (reviews) => sessionStorage.setItem("reviews", JSON.stringify(reviews.slice(-DEPTH)));
const without = (id) => read().filter((review) => review.id !== id);

export const samplePath = (id) => `samples/${encodeURIComponent(id)}`;
export const lastReview = () => read().at(-1);

export function remember(review) {
  write([...without(review.id), review]);
}

export async function undo({ id, revision, address, message }) {
  try {
    await api("POST", `${samplePath(id)}/undo`, { revision });
  } catch (error) {
    if (error.status < 500) write(without(id));
    throw error;
  }
  write(without(id));
  go(address, message);
}
