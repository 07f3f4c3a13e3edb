import * as chunks from "./chunks.js";
import { $, api, go, listenToKeys, say } from "./common.js";
import { lastReview, remember, samplePath, undo } from "./undo.js";

const UNANSWERABLE = "unanswerable";
const { id, next, problems, words, ...opened } = JSON.parse($("#review").dataset.sample);
const fields = $("#fields").elements;
// Undo and a reload come back to this very sample.
const address = location.pathname + location.search.replace("&onward=true", "");
history.replaceState(null, "", address);
let revision = opened.revision;
let isBusy = false;
let saved = JSON.stringify(changes());

function changes() {
  const text = (name) => fields[name].value.trim() || null;
  return {
    question: fields.question.value,
    reference_answer: fields.reference_answer.value || null,
    answerable: fields.answerable.checked,
    question_type: text("question_type"),
    difficulty: text("difficulty"),
    persona: text("persona"),
    ...chunks.judgements(),
  };
}

function showProblem(error) {
  const found = (error.findings ?? []).map((finding) => problems[finding.rule] ?? finding.message);
  const lines = found.length ? new Set(found) : [error.status === 409 ? words.stale : error.message];
  $("#problems").textContent = [...lines].join("\n");
  $("#problems").hidden = false;
  scrollTo(0, 0);
}

/** One request at a time, so that a second key press is not sent with the old revision. */
async function attempt(action) {
  if (isBusy) return;
  isBusy = true;
  $("#problems").hidden = true;
  try {
    const isLeaving = await action();
    isBusy = isLeaving;
  } catch (error) {
    showProblem(error);
    isBusy = false;
  }
}

async function send(decision) {
  const edit = changes();
  const isSave = decision === "save";
  const [method, path] = isSave ? ["PATCH", samplePath(id)] : ["POST", `${samplePath(id)}/${decision}`];
  ({ revision } = await api(method, path, { ...edit, revision }));
  saved = JSON.stringify(edit);
  remember({ id, revision, address, message: words.undo });
  if (isSave) say(words.save);
  else go(next, words[decision]);
  return !isSave;
}

async function search(query) {
  const status = $("#search-status");
  status.textContent = words.searching;
  try {
    const parameters = new URLSearchParams({ sample: id, query: query.slice(0, 2000) });
    const found = await api("GET", `search?${parameters}`);
    status.textContent = chunks.showFound(found.chunks) ? "" : words.nothing;
  } catch (error) {
    status.textContent = error.message;
  }
}

for (const decision of ["save", "approve", "reject"]) {
  $(`#${decision}`).addEventListener("click", () => attempt(() => send(decision)));
}

$("#undo").addEventListener("click", () =>
  attempt(async () => {
    // On a sample that is decided, undo means that decision, whoever made it.
    const here = { id, revision, address, message: words.undo };
    await undo(opened.isPending ? (lastReview() ?? here) : here);
    return false;
  }),
);

$("#search").addEventListener("submit", (event) => {
  event.preventDefault();
  search(event.target.elements.query.value.trim() || fields.question.value);
});

$("details").addEventListener("toggle", (event) => event.target.open && $("#passage input").focus());
$("#passage").addEventListener("submit", (event) => {
  event.preventDefault();
  chunks.addTyped(Object.fromEntries(new FormData(event.target)));
  event.target.reset();
  $("details").open = false;
});

let answerableType = "";
$("#fields").addEventListener("change", ({ target }) => {
  const type = fields.question_type;
  if (target === type) {
    fields.answerable.checked = type.value !== UNANSWERABLE;
  } else if (target === fields.answerable) {
    if (!target.checked) answerableType = type.value;
    type.value = target.checked ? answerableType : UNANSWERABLE;
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat) $("#approve").click();
});
addEventListener("pageshow", (event) => event.persisted && location.reload());
addEventListener("beforeunload", (event) => {
  if (JSON.stringify(changes()) !== saved) event.preventDefault();
});

listenToKeys({
  j: () => chunks.move(1),
  k: () => chunks.move(-1),
  x: chunks.toggleNegative,
  ...Object.fromEntries([0, 1, 2, 3].map((value) => [value, () => chunks.grade(value)])),
});

if (opened.isPending && fields.answerable.checked && !$("#chunks .chunk")) search(fields.question.value);
