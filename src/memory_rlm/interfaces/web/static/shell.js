// The sidebar and the keys that work in every view.

import { stored } from "./api.js";
import { dialog } from "./dialogs.js";
import { h, patch } from "./dom.js";
import { capital } from "./format.js";
import { icon } from "./icons.js";
import { iconButton, notice } from "./parts.js";
import { linkTo, redraw, route } from "./router.js";

export const VIEWS = ["work", "sessions", "search", "notes", "tasks", "graph", "briefing", "overview", "wiki"];
const THEMES = ["system", "light", "dark"];
const KEYS = [
  [`1 – ${VIEWS.length}`, "Go to a view"],
  ["/", "Search"],
  ["j  k", "Next and previous item of a list"],
  ["Enter", "Open the item"],
  ["n", "New note"],
  ["x  *", "Select a note, or all on the page"],
  ["a  d  e  p  s", "Accept, dismiss, edit, pin, supersede"],
  ["o  b", "Of notes side by side, keep only this one, or both"],
  ["z", "Undo"],
  ["f", "Filter the notes"],
  ["r", "Go to the notes to review"],
  ["Ctrl Enter", "Save a form"],
  ["Esc", "Close a dialog, or leave a field"],
  ["?", "This list"],
];
const shown = { project: "", branch: "", live: null, capture: "on", wiring: "wired" };
// What keeps the page from being current, or the memory from growing: a word, a tone and advice.
const TROUBLES = {
  offline: ["Offline", "bad", "The server has stopped, so this page is out of date. `memory-rlm ui` starts it again."],
  locked: ["Locked", "bad", "The server does not take this page's token. Open the address that `memory-rlm ui` printed."],
  disabled: ["Capture is off", "warn", "Capture is off: nothing is recorded and no briefing is given. `memory-rlm enable` turns it on."],
  excluded: ["Capture is off", "warn", "Capture is off: this project is in `capture.exclude_projects`."],
  broken: ["Wiring fault", "warn", "The client's wiring is broken, so its hooks may not run. `memory-rlm doctor` says how to fix it."],
  absent: ["Not wired", "warn", "No client is wired, so nothing new is recorded and no briefing is given. Run `memory-rlm install`."],
};

/** `known` may hold a newer `capture` and `wiring` than the sidebar has. `isSilent` means that no hook acts. */
export function trouble(known = {}) {
  const { live, capture, wiring } = { ...shown, ...known };
  const [word, tone, advice] = TROUBLES[live] ?? TROUBLES[capture] ?? TROUBLES[wiring] ?? [];
  return word && { word, tone, advice, isSilent: capture !== "on" || wiring === "absent" };
}

function switchTheme() {
  const { dataset } = document.documentElement;
  dataset.theme = THEMES[(THEMES.indexOf(dataset.theme) + 1) % THEMES.length];
  stored("theme", dataset.theme);
  drawSidebar();
  redraw();
}

function showKeys() {
  const rows = KEYS.map(([keys, effect]) => [h("dt", h("kbd", keys)), h("dd", effect)]);
  dialog({ title: "Keyboard", content: h("dl.facts", rows) });
}

export function drawSidebar(news = {}) {
  const before = trouble()?.word;
  const { project, branch, focused, live } = Object.assign(shown, news);
  const wrong = trouble();
  const name = project.split(/[\\/]/).at(-1) || "memory-rlm";
  const { theme } = document.documentElement.dataset;
  const link = (view, at) =>
    h("a", { href: linkTo(view), "aria-current": view === route().name && "page" },
      icon(view), h("span", capital(view)), h("kbd", { "aria-hidden": true }, at + 1));
  document.title = `${capital(route().name)} · ${name}`;
  patch(
    document.getElementById("sidebar"),
    h("button.skip.button", { onclick: () => document.getElementById("view").focus() }, "Skip to the content"),
    h(".brand",
      h("span.logo"),
      h("div", h("strong", name), h("small", branch ? `memory-rlm · ${branch}` : "memory-rlm"))),
    h("nav", { "aria-label": "Views" }, VIEWS.map(link)),
    focused && h("a.focused", { href: linkTo("graph", { around: `file:${focused}` }), title: focused },
      h("small", "In Neovim"), h("span", focused.split("/").at(-1))),
    h("footer",
      h("span.state", { class: wrong?.tone ?? "good", role: "status" }, wrong?.word ?? (live && "Live")),
      h("button.button.square.keys", { onclick: showKeys, title: "Keyboard", "aria-label": "Keyboard" }, "?"),
      iconButton(`Theme: ${theme}`, THEMES.includes(theme) ? theme : "system", switchTheme)),
  );
  patch(document.getElementById("banner"), wrong && notice(wrong.advice, wrong.tone));
  if (wrong?.word !== before) redraw();
}

function moveInList(step) {
  const items = [...document.querySelectorAll("main [data-item]")].filter((item) => item.offsetParent);
  const at = items.findIndex((item) => item.contains(document.activeElement));
  items[Math.max(at + step, 0)]?.focus();
}

function goToSearch() {
  if (route().name === "search") document.querySelector("main [data-first]")?.focus();
  else location.hash = linkTo("search");
}

const ACTIONS = {
  ...Object.fromEntries(VIEWS.map((view, at) => [at + 1, () => (location.hash = linkTo(view))])),
  "/": goToSearch,
  "?": showKeys,
  r: () => (location.hash = linkTo("notes", { tab: "review" })),
  j: () => moveInList(1),
  k: () => moveInList(-1),
  n: async () => (await import("./views/note-actions.js")).editNote(),
};
const ARROWS = { ArrowDown: ACTIONS.j, ArrowUp: ACTIONS.k };

export function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (document.querySelector("dialog[open]")) return;
  const inField = target.matches("input, textarea, select");
  let action = inField ? key === "Escape" && (() => target.blur()) : ACTIONS[key];
  if (target.matches("[data-item], [data-first]")) action ||= ARROWS[key];
  if (action) {
    event.preventDefault();
    action();
  }
}
