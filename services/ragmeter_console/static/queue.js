import { $, $$, api, go, listenToKeys, say } from "./common.js";
import { lastReview, undo } from "./undo.js";

const links = $$("a[data-sample]");

function move(step) {
  links[Math.max(links.indexOf(document.activeElement) + step, 0)]?.focus();
}

$("#add").addEventListener("click", () => $("dialog").showModal());
$("#undo").hidden = !lastReview();
$("#undo").addEventListener("click", () => undo(lastReview()).catch((error) => say(error.message)));

$("#new").addEventListener("submit", async (event) => {
  if (event.submitter.formMethod === "dialog") return;
  event.preventDefault();
  const filled = [...new FormData(event.target)].filter(([, value]) => value);
  event.submitter.disabled = true;
  try {
    const { sample } = await api("POST", "samples", Object.fromEntries(filled));
    go(`sample?${new URLSearchParams({ id: sample.id })}`);
  } catch (error) {
    $("#new [role=alert]").textContent = error.message;
    event.submitter.disabled = false;
  }
});

listenToKeys({ j: () => move(1), k: () => move(-1) });
links[0]?.focus({ preventScroll: true });
