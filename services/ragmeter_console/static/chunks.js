// The chunks beside a question: which one is current, its grade, and whether it is a negative.

import { $, $$ } from "./common.js";

const ON_TOPIC = 1;
const HELPS = 2;
const list = $("#chunks");
const cards = () => $$("[data-chunk]", list);
const idOf = (card) => JSON.parse(card.dataset.chunk);
const boxOf = (card) => $("[type=checkbox]", card);
const isGraded = (card) => card.dataset.grade !== "";
// Passages that were typed in: the corpus cannot supply their text.
const typed = new Map();
let current;

function choose(card, focus = true) {
  if (!card) return;
  current?.classList.remove("current");
  current = card;
  card.classList.add("current");
  if (!focus) return;
  card.focus({ preventScroll: true });
  card.scrollIntoView({ block: "nearest" });
}

export function move(step) {
  choose(cards()[cards().indexOf(current) + step]);
}

export function grade(value) {
  if (!current) return;
  current.dataset.grade = value;
  for (const button of $$(".grades button", current)) {
    button.setAttribute("aria-pressed", Number(button.value) === value);
  }
  if (value >= HELPS) boxOf(current).checked = false;
}

export function toggleNegative() {
  if (current) boxOf(current).click();
}

function add(evidence) {
  const card = $(".chunk", $("#blank").content).cloneNode(true);
  card.dataset.chunk = JSON.stringify(evidence.chunk_id);
  card.classList.add("found");
  $("code", card).textContent = evidence.chunk_id;
  $("small", card).textContent = evidence.document_id;
  $(".text", card).textContent = evidence.text;
  return list.appendChild(card);
}

/** Puts these in place of the last search's ungraded results, and counts the new ones. */
export function showFound(found) {
  for (const card of $$(".found", list)) {
    if (!isGraded(card) && !boxOf(card).checked) card.remove();
  }
  const shown = new Set(cards().map(idOf));
  const added = found.filter((evidence) => !shown.has(evidence.chunk_id)).map(add);
  const first = added[0] ?? (current?.isConnected ? current : cards()[0]);
  current?.classList.remove("current");
  current = undefined;
  // Someone who went on to type an answer keeps the cursor.
  choose(first, !document.activeElement.matches("textarea"));
  return added.length;
}

export function addTyped(evidence) {
  typed.set(evidence.chunk_id, evidence);
  choose(cards().find((card) => idOf(card) === evidence.chunk_id) ?? add(evidence));
  grade(HELPS + 1);
}

export function judgements() {
  const grades = cards().filter(isGraded).map((card) => [idOf(card), Number(card.dataset.grade)]);
  return {
    relevance_scores: Object.fromEntries(grades),
    hard_negatives: cards().filter((card) => boxOf(card).checked).map(idOf),
    evidence: [...typed.values()],
  };
}

list.addEventListener("click", (event) => {
  const card = event.target.closest("[data-chunk]");
  if (!card) return;
  choose(card, false);
  if (event.target.matches(".grades button")) grade(Number(event.target.value));
  const needsGrade = !isGraded(card) || card.dataset.grade >= HELPS;
  if (event.target === boxOf(card) && event.target.checked && needsGrade) grade(ON_TOPIC);
});

choose(cards()[0], false);
