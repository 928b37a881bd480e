// Keep the reader's place in every view: the scroll position and the keyboard focus.
// A view takes part through keys and three attributes: `data-item` on each item of a list,
// `data-panel` on a panel that opens beside the list or in its place, and `data-sought`.

import { finderOf } from "./dom.js";

const main = document.getElementById("view");
// By entry of the history.
const left = new Map();
let entry = null;
// It outlasts a dialog or a toast, which take the focus for a while.
let focused = null;
let behindPanel = null;
let wanted = null;

history.scrollRestoration = "manual";
main.addEventListener("focusin", ({ target }) => (focused = target === main ? null : target));

const isShown = (element) => Boolean(element?.isConnected && element.checkVisibility());
const items = () => [...main.querySelectorAll("[data-item]")];
const panel = () => main.querySelector("[data-panel]");
const hasDialog = () => Boolean(document.querySelector("dialog[open]"));
const topOf = (element) => element.getBoundingClientRect().top;

/** Move the focus to what `find` returns once the view has been loaded again. */
export const focusAfterLoad = (find) => (wanted = find);

function itemAround(element) {
  let around = element;
  while (around && around !== main && !around.matches("[data-item], [data-key]")) around = around.parentElement;
  return items().findIndex((item) => around?.contains(item));
}

function here() {
  const spot = { scroll: scrollY, behindPanel, panel: panel()?.dataset.key };
  if (!focused?.isConnected) return spot;
  const [all, at, top] = [items(), itemAround(focused), topOf(focused)];
  const neighbours = at < 0 ? [] : [...all.slice(at), ...all.slice(0, at).reverse()];
  return { ...spot, find: finderOf(focused, main), at, neighbours, top: top >= 0 && top < innerHeight ? top : null };
}

/** What had the focus or, if that is gone, the item after it. */
function successor({ find, neighbours = [], at }) {
  const all = items();
  return [find?.(), ...neighbours, all[Math.min(at, all.length - 1)]].find(isShown);
}

function focus(element) {
  if (!hasDialog()) element.focus({ preventScroll: true });
  else if (element !== main) wanted = () => element;
}

function reveal(element) {
  focus(element);
  if (element !== main) element.scrollIntoView({ block: "nearest" });
}

/** What had the focus returns to its height in the window, even if the list above it has changed. */
function scrollBack({ scroll, find, top }) {
  scrollTo(0, scroll);
  const anchor = find?.();
  if (isShown(anchor) && top !== null) scrollBy(0, topOf(anchor) - top);
}

function startAtTop(isNewView, before) {
  scrollTo(0, 0);
  const sought = main.querySelector("[data-sought]");
  sought?.scrollIntoView({ block: "center" });
  const kept = !isNewView && before.find?.();
  const isInSight = isShown(kept) && topOf(kept) < innerHeight;
  const first = isNewView ? main.querySelector("[data-first]") : isInSight ? kept : items()[0];
  focus(panel() ?? sought ?? first ?? main);
}

function openPanel(before) {
  if (!before.panel) {
    behindPanel = before;
    scrollBack(before);
  }
  const current = main.querySelector("[aria-current=true] [data-item]");
  if (isShown(current)) current.scrollIntoView({ block: "nearest" });
  // In a narrow window it has taken the place of the list.
  if (!items().some(isShown)) scrollTo(0, 0);
  focus(panel());
}

function closePanel(current) {
  const spot = behindPanel ?? { scroll: scrollY };
  behindPanel = null;
  scrollBack(spot);
  reveal(isShown(current) ? current : (successor(spot) ?? main));
}

/** Run `draw`, and put the reader where they were. `isLoaded` says that the data is new. */
export function keepingPlace(draw, { isLoaded, isNewView, isNewPage } = {}) {
  const before = here();
  const current = main.querySelector("[aria-current=true] [data-item]");
  let returning;
  if (isLoaded) {
    if (!history.state?.entry) history.replaceState({ entry: Math.random() }, "");
    if (history.state.entry !== entry) {
      left.set(entry, before);
      entry = history.state.entry;
      returning = left.get(entry);
    }
  }
  draw();
  if (returning) {
    ({ behindPanel } = returning);
    scrollBack(returning);
    focus(successor(returning) ?? main);
  } else if (isNewPage) {
    behindPanel = null;
    startAtTop(isNewView, before);
  } else if (panel() && panel().dataset.key !== before.panel) {
    openPanel(before);
  } else if (before.panel && !panel()) {
    closePanel(current);
  } else if (before.find && !isShown(focused)) {
    focused = before.find() ?? panel() ?? successor(before);
    if (!document.activeElement.closest("#sidebar")) reveal(focused ?? main);
  }
  if (isLoaded && wanted && !hasDialog()) {
    const element = wanted();
    wanted = null;
    if (isShown(element)) reveal(element);
  }
}
