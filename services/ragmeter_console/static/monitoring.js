import { $, api, listenToKeys, request, say } from "./common.js";

const REFRESH_SECONDS = 15;

async function refresh(selector) {
  const response = await request(location.search || location.pathname);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok) throw new Error(($("main", page) ?? page.body).textContent);
  $(selector).replaceWith($(selector, page));
}

async function act(button) {
  if (button.dataset.faithful) {
    const isPressed = button.getAttribute("aria-pressed") === "true";
    const faithful = isPressed ? null : JSON.parse(button.dataset.faithful);
    await api("PUT", "label", { ...JSON.parse($(".verdict").dataset.subject), faithful });
    await refresh(".verdict");
  } else if (confirm(button.dataset.confirm)) {
    await api("POST", `alarms/${button.dataset.accept}/accept`);
    await refresh("[data-live]");
  }
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-faithful], [data-accept]");
  if (button) act(button).catch((error) => say(error.message));
});

setInterval(() => {
  const isInUse = $("[data-live] :focus") || !getSelection().isCollapsed;
  if ($("[data-live]") && !document.hidden && !isInUse) {
    refresh("[data-live]").catch((error) => say(error.message));
  }
}, REFRESH_SECONDS * 1000);

listenToKeys();
