// What every page uses: the API, the keyboard and short messages.

export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

const toast = $("#toast");
let toastTimer;

export function say(message) {
  toast.textContent = message;
  toast.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.hidden = true), 4000);
}

/** Opens another page, and says the message there. */
export function go(address, message = "") {
  sessionStorage.setItem("message", message);
  location.assign(address);
}

if (sessionStorage.getItem("message")) say(sessionStorage.getItem("message"));
sessionStorage.removeItem("message");

/** Fetches by full address: a relative one fails in a page opened with a password in its own. */
export async function request(address, options) {
  try {
    return await fetch(new URL(address, location.origin + location.pathname), options);
  } catch {
    throw new Error(toast.dataset.offline);
  }
}

/** Throws an Error with the API's message, `status` and `findings`. */
export async function api(method, path, body) {
  // The last "Approved" must not stand beside this request's refusal.
  toast.hidden = true;
  const headers = { "Content-Type": "application/json" };
  const response = await request(`api/v1/${path}`, { method, headers, body: JSON.stringify(body) });
  const isJson = response.headers.get("Content-Type") === "application/json";
  const reply = isJson ? await response.json() : { error: await response.text() };
  if (response.ok) return reply;
  throw Object.assign(new Error(reply.error), { status: response.status, findings: reply.findings });
}

/** The Latin key, also while the keyboard types Hangul. */
function keyOf(event) {
  const isLatin = /^[ -~]$/.test(event.key);
  return (isLatin ? event.key : event.code.replace(/^(Key|Digit|Numpad)/, "")).toLowerCase();
}

function use(element) {
  const field = element.control ?? element;
  if (field.matches("select")) {
    field.selectedIndex = (field.selectedIndex + 1) % field.length;
    field.dispatchEvent(new Event("change", { bubbles: true }));
  } else if (field.matches("textarea, [type=search]")) {
    field.focus();
    field.setSelectionRange(field.value.length, field.value.length);
  } else {
    field.click();
  }
}

/** An element with `data-key` is used by that key. `actions` holds the keys that have no element. */
export function listenToKeys(actions = {}) {
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || $("dialog[open]")) return;
    if (event.target.matches("textarea, select, input:not([type=checkbox])")) {
      if (event.key === "Escape" && !event.isComposing) event.target.blur();
      return;
    }
    const key = keyOf(event);
    const element = $$("[data-key]:not([hidden])").find((each) => each.dataset.key === key);
    if (!element && !Object.hasOwn(actions, key)) return;
    event.preventDefault();
    // A key that is held down must not approve a row of samples.
    if (!element) actions[key]();
    else if (!event.repeat) use(element);
  });
}

document.addEventListener("change", (event) => {
  if (event.target.matches("[data-filters] select")) event.target.form.requestSubmit();
});
