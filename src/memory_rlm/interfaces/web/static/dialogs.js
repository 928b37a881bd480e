// Dialogs and toasts. They lie outside the view, so a live update never touches them.

import { h } from "./dom.js";
import { capital } from "./format.js";
import { button } from "./parts.js";
import { refresh } from "./router.js";

const TOAST_MS = 6000;
// What was typed into forms that were closed with Esc, by the name of the draft.
const drafts = new Map();
const undos = [];
let changes = Promise.resolve();
let waiting = 0;

addEventListener("beforeunload", (event) => (drafts.size || waiting) && event.preventDefault());

/** A toast without a tone takes the place of the last such one. */
export function toast(text, { tone, undo } = {}) {
  const element = h(".toast", { class: tone, "data-passing": !tone }, h("span", capital(text)));
  if (undo) {
    undos.push(undo);
    element.append(button(["Undo", keyHint("z")], null, once(undoLast)));
  }
  if (!tone) document.querySelector("#toasts [data-passing]")?.remove();
  document.getElementById("toasts").append(element);
  setTimeout(() => element.remove(), tone ? 3 * TOAST_MS : TOAST_MS);
}

/** Run a change after those before it, and show its result or why it was refused. */
export function act(change) {
  waiting += 1;
  changes = changes.then(change).catch((error) => toast(error.message, { tone: "bad" }));
  changes = changes.then(() => --waiting || refresh());
  return changes;
}

export const undoLast = () => act(() => (undos.pop() ?? (() => toast("Nothing to undo")))());

/** The second half of a double click would hit whatever has moved under the pointer. */
export const once = (action) => (event) => event.detail > 1 || action();

export const keyHint = (key) => h("kbd.hint", { "aria-hidden": true }, key);

/**
 * A form that stays open, with what was typed, until `submit` succeeds.
 * If it has the name of a `draft`, Esc keeps what was typed for the next time that it opens.
 */
export function dialog({ title, content, action, tone = "primary", submit, draft }) {
  const problem = h("p.notice.bad", { role: "alert", hidden: true });
  const confirm = submit && h("button.button", { class: tone }, action);
  // What has been sent can be neither called back nor added to.
  function setBusy(isBusy) {
    confirm.disabled = cancel.disabled = isBusy;
    for (const control of form.querySelectorAll("input, textarea")) control.readOnly = isBusy;
  }
  async function onsubmit(event) {
    event.preventDefault();
    if (confirm.disabled) return;
    setBusy(true);
    try {
      await submit(typed());
      discard();
      refresh();
    } catch (error) {
      Object.assign(problem, { textContent: capital(error.message), hidden: false });
    }
    setBusy(false);
    if (element.open && !form.contains(document.activeElement)) confirm.focus();
  }
  function onkeydown(event) {
    if (submit && event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  }
  function discard() {
    drafts.delete(draft);
    element.close();
  }
  function keepDraft() {
    const changed = Object.entries(typed()).filter(([name, value]) => value !== untouched[name]);
    if (changed.length) drafts.set(draft, changed);
    else drafts.delete(draft);
  }
  const typed = () => Object.fromEntries(new FormData(form));
  const cancel = button(drafts.has(draft) ? "Discard draft" : submit ? "Cancel" : "Close", null, discard);
  const form = h("form", { onsubmit, onkeydown }, h("h2", title), content, problem, h("footer", cancel, confirm));
  const element = h("dialog", { "aria-label": title }, form);
  element.oncancel = (event) => {
    if (cancel.disabled) event.preventDefault();
  };
  const untouched = typed();
  for (const [name, value] of drafts.get(draft) ?? []) {
    form.elements[name].value = value;
    form.elements[name].dispatchEvent(new Event("change"));
  }
  if (draft) form.oninput = keepDraft;
  element.onclose = () => {
    element.remove();
    if (drafts.has(draft)) toast(`Your draft is kept. Open “${title}” again to go on.`);
  };
  // One that has just been closed hears of it only with the next frame.
  document.querySelector("dialog:not([open])")?.remove();
  document.body.append(element);
  element.showModal();
}

export const field = (label, control) => h("label.field", h("span", label), control);
