// Rows of notes that work as in a mail inbox: a cursor, a selection, and a key and a button for each action.
// An entry is a `note`, with the `group` that it stands side by side with and how to `keep` it alone.

import { keyHint, once } from "../dialogs.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { button, kindBadge, meta, prose, when } from "../parts.js";
import { linkWith, redraw, route, setParams } from "../router.js";
import { editNote, judge, resolve, supersede } from "./note-actions.js";
import { marks } from "./note-detail.js";

const selected = new Set();
// The rows that an action is about to remove. The cursor passes over them, so that fast keys hit the next.
const leaving = new Set();
let entries = new Map();
let opened = null;
let lastTicked = null;

const rows = () => [...document.querySelectorAll("main .note")].filter((row) => !leaving.has(row));
const entryOf = (row) => entries.get(row?.dataset.entry);
const openRow = () => rows().find((row) => row.dataset.key === route().params.id);
const cursor = () => rows().find((row) => row.contains(document.activeElement)) ?? openRow();
const unique = (notes) => [...new Map(notes.map((note) => [note.id, note])).values()];
const listed = () => unique([...entries.values()].map(({ note }) => note));
const selection = () => listed().filter((note) => selected.has(note.id));

/** Call it before the rows are drawn. `note` is the one that is open. */
export function beginRows(note) {
  [entries, opened] = [new Map(), note];
}

/** What is no longer listed is no longer selected, so that no action reaches what cannot be seen. */
export function endRows() {
  const ids = new Set(listed().map((note) => note.id));
  for (const id of selected) if (!ids.has(id)) selected.delete(id);
}

/** What a key acts on: the open note while it has the focus, else the selection, else the cursor's. */
function targets() {
  const isInPanel = document.activeElement.closest("[data-panel]");
  if (selected.size && !isInPanel) return selection();
  const note = entryOf(cursor())?.note ?? (opened?.id === route().params.id && opened);
  return note ? [note] : [];
}

function goTo(row) {
  if (!route().params.id) return row?.querySelector("[data-item]").focus();
  document.querySelector("main [data-panel]")?.focus({ preventScroll: true });
  setParams({ id: row?.dataset.key ?? null });
}

function step(by) {
  const all = rows();
  const row = all[Math.max(all.indexOf(route().params.id ? openRow() : cursor()) + by, 0)];
  if (row) goTo(row);
}

/** Take the cursor past these rows while `change` removes them. */
function moveOn(gone, change) {
  const [all, from] = [rows(), cursor() ?? gone[0]];
  gone.forEach((row) => leaving.add(row));
  if (gone.includes(from)) {
    const at = all.indexOf(from);
    goTo([...all.slice(at), ...all.slice(0, at).reverse()].find((row) => !leaving.has(row)));
  }
  const back = () => gone.forEach((row) => leaving.delete(row));
  change.then(() => addEventListener("loaded", back, { once: true }));
}

/** A note that is retired leaves every list but the history, and any that is dealt with leaves the review. */
function leave(notes, isRetired, change = Promise.resolve()) {
  const { tab } = route().params;
  const ids = new Set(notes.map((note) => note.id));
  const isGone = (row) => (isRetired ? tab !== "all" : tab === "review" && !entryOf(row).group);
  moveOn(rows().filter((row) => ids.has(row.dataset.key) && isGone(row)), change);
  deselect(notes);
}

const apply = (action, notes) => leave(notes, action === "dismiss", judge(action, notes));

function deselect(notes) {
  notes.forEach((note) => selected.delete(note.id));
  redraw();
}

const isLive = (note) => ["active", "suggested"].includes(note.status);

/** Each has its key, label, icon and effect. */
function actionsFor(notes) {
  const all = (test) => notes.length > 0 && notes.every(test);
  const isPinned = all((note) => note.pinned);
  const isDismissed = all((note) => note.status === "dismissed");
  const canAccept = !notes.some((note) => ["expired", "withdrawn"].includes(note.status));
  return [
    canAccept && ["a", all((note) => !isLive(note)) ? "Make active" : "Accept", "check", () => apply("confirm", notes)],
    ["d", isDismissed ? "Restore" : "Dismiss", null, () => apply(isDismissed ? "restore" : "dismiss", notes)],
    notes.length < 2 && ["e", "Edit", "code_edit", () => editNote(notes[0], () => leave(notes, false))],
    ["p", isPinned ? "Unpin" : "Pin", "pin", () => apply(isPinned ? "unpin" : "pin", notes)],
    notes.every(isLive) && ["s", "Supersede", null, () => supersede(notes, () => leave(notes, true))],
  ].filter(Boolean);
}

const keyed = (key, label, picture, action, disabled) =>
  h("button.button", { type: "button", key, disabled, "aria-keyshortcuts": key, onclick: once(action) },
    picture && icon(picture), label, keyHint(key));

export const actionButtons = (notes) => actionsFor(notes).map((action) => keyed(...action, !notes.length));

function tick(note, isRange) {
  const ids = listed().map((each) => each.id);
  const ends = [ids.indexOf(note.id), isRange ? ids.indexOf(lastTicked) : -1].filter((at) => at >= 0);
  const change = selected.has(note.id) ? "delete" : "add";
  ids.slice(Math.min(...ends), Math.max(...ends) + 1).forEach((id) => selected[change](id));
  lastTicked = note.id;
  redraw();
}

function tickAll() {
  if (selection().length === listed().length) selected.clear();
  else listed().forEach((note) => selected.add(note.id));
  redraw();
}

const checkbox = (label, checked, onclick, tabindex) =>
  h("button.check", { type: "button", role: "checkbox", "aria-label": label, "aria-checked": checked, onclick, tabindex },
    h("span", icon(checked === "mixed" ? "minus" : "check")));

/** It stays in sight above the rows, so draw it after them. */
export function selectionBar() {
  const notes = selection();
  const state = notes.length > 0 && (notes.length === listed().length || "mixed");
  return h(".selection", { key: "selection", role: "toolbar", "aria-label": "Selection", class: notes.length > 0 && "some" },
    checkbox("Select all on this page", state, tickAll),
    h("span.muted", { role: "status" }, notes.length ? [notes.length, h("span.optional", " selected")] : ["Select ", keyHint("x")]),
    h(".tools", actionButtons(notes)));
}

function settle({ note, group, keep }, keepBoth) {
  const gone = rows().filter((row) => entryOf(row).group === group);
  moveOn(gone, keepBoth ? resolve(...group, true) : keep(note));
}

export const bothButton = (group) => keyed("b", "Both hold", "check", () => settle({ group }, true));

export function row(entry, isJudged) {
  const { note, group } = entry;
  const name = `${note.id} ${group?.map((each) => each.id) ?? ""} ${entry.isConflict}`;
  entries.set(name, entry);
  const state = { "aria-current": note.id === opened?.id, class: !isLive(note) && "inactive" };
  const tools = group
    ? keyed("o", entry.isConflict ? "Only this holds" : "Keep this one", null, () => settle(entry))
    : isJudged && [
      button("Accept", "check", once(() => apply("confirm", [note]))),
      !note.shared && button("Dismiss", null, once(() => apply("dismiss", [note])), "wary")];
  return h(".row.note", { key: note.id, "data-entry": name, ...state },
    checkbox(`Select ${note.id}`, selected.has(note.id), (event) => tick(note, event.shiftKey), -1),
    h("a", { href: linkWith({ id: note.id }), "data-item": true, "data-first": entries.size === 1 && route().params.tab === "review" },
      h("p", { class: group ? "text" : "clamp" }, prose(note.text)),
      meta(kindBadge(note.kind), h("span.id", note.id), when(note.confirmed), group && note.branch, marks(note, isJudged))),
    tools && h(".tools", tools));
}

export function inboxKeys() {
  const [notes, entry] = [targets(), entryOf(cursor())];
  const actions = notes.length ? actionsFor(notes) : [];
  return {
    ...Object.fromEntries(actions.map(([key, , , action]) => [key, action])),
    j: () => step(1),
    k: () => step(-1),
    x: entry && (() => tick(entry.note)),
    X: entry && (() => tick(entry.note, true)),
    "*": tickAll,
    o: entry?.group && (() => settle(entry)),
    b: entry?.isConflict && (() => settle(entry, true)),
    Escape: () => (route().params.id ? setParams({ id: null }) : deselect(selection())),
  };
}
