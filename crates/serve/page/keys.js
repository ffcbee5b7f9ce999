// The keyboard, and the switch between light and dark.

const [search, theme, dialog] = ["#search", "#theme", "dialog"].map((selector) => document.querySelector(selector));
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

const isDark = () => (localStorage.getItem("tersely-theme") ?? (prefersDark.matches ? "dark" : "light")) === "dark";

function showTheme() {
  document.documentElement.dataset.theme = isDark() ? "dark" : "light";
  theme.textContent = isDark() ? "Light" : "Dark";
}

function switchTheme() {
  localStorage.setItem("tersely-theme", isDark() ? "light" : "dark");
  showTheme();
}

const lists = () => [...document.querySelectorAll("[data-steps]")];

/** Moves the focus within a list: the one that has it, or else the first. */
function step(by, list = document.activeElement.closest("[data-steps]") ?? lists()[0]) {
  const items = [...(list?.querySelectorAll("[data-step]") ?? [])];
  const here = items.findIndex((item) => item.contains(document.activeElement));
  const start = items.find((item) => item.getAttribute("aria-current") === "true") ?? items.at(-1);
  (here < 0 ? start : items[here + by])?.focus();
}

const ACTIONS = new Map([
  ["/", () => search.select()],
  ["j", () => step(1)],
  ["k", () => step(-1)],
  ["h", () => step(0, lists()[0])],
  ["l", () => step(0, lists().at(-1))],
  ["t", switchTheme],
  ["?", () => dialog.showModal()],
  ...[...document.querySelectorAll("header nav a")].map((link, place) => [String(place + 1), () => link.click()]),
]);

function pressed(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || dialog.open) return;
  if (event.target.matches("input[type=search], textarea, select")) {
    if (event.key === "Escape" || (event.key === "Enter" && event.target === search)) document.querySelector("main").focus();
  } else if (ACTIONS.has(event.key)) {
    event.preventDefault();
    ACTIONS.get(event.key)();
  }
}

export function listenToKeys() {
  document.addEventListener("keydown", pressed);
  theme.addEventListener("click", switchTheme);
  prefersDark.addEventListener("change", showTheme);
  document.querySelector("#help").addEventListener("click", () => dialog.showModal());
  document.querySelector("#skip").addEventListener("click", () => document.querySelector("main").focus());
  showTheme();
}
