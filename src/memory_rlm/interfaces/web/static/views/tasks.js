// Tasks, debt and handoffs as a board, with the temporary notes beside it.

import { get, send } from "../api.js";
import { act, once, toast } from "../dialogs.js";
import { h } from "../dom.js";
import { number } from "../format.js";
import { icon } from "../icons.js";
import { badge, heading, inSteps, itemLink, kindBadge, meta, notice, prose, when } from "../parts.js";
import { redraw } from "../router.js";
import { editNote } from "./note-actions.js";

const CARDS_AT_ONCE = 15;
// By kind, what is being typed. It outlasts a visit to another view.
const typing = {};
// What the server did not take. Each stays in a field of its own, to be corrected or emptied.
const refused = new Set();
let refusals = 0;

export const load = () => get("/tasks", { all: true, temporary: true });

const reopen = (task) => send("POST", `/notes/${task.id}/confirm`);

const complete = (task) =>
  act(async () => {
    await send("POST", `/tasks/${task.id}/complete`);
    toast(`Completed ${task.id}`, { undo: () => reopen(task) });
  });

function ticket(task) {
  const isDone = task.status === "closed";
  const label = `${isDone ? "Reopen" : "Complete"} ${task.id}`;
  const onclick = once(() => (isDone ? act(() => reopen(task)) : complete(task)));
  // The focus moves on to the next card, which a key that is held down would complete too.
  function onkeydown(event) {
    if (event.repeat && event.key === "Enter") event.preventDefault();
  }
  return h("li.ticket", { key: task.id, class: isDone && "done" },
    h("button.tick", { onclick, onkeydown, title: label, "aria-label": label, "data-item": true }, icon("check")),
    h("div",
      task.subject && h("strong", task.subject),
      h("p.text.clamp", prose(task.text)),
      meta(itemLink(task.id), isDone ? kindBadge(task.kind) : when(task.created),
        !isDone && task.freshness && task.freshness !== "current" && badge(`Code ${task.freshness}`, "warn"))));
}

const memo = (note) =>
  h("li.ticket", { key: note.id }, h("div", h("p.text.clamp", prose(note.text)), meta(itemLink(note.id), [h("span", "expires ", when(note.expires))])));

const add = (kind, text) =>
  act(() => send("POST", "/tasks", { text, kind }).catch(({ message }) => {
    refused.add({ kind, text, message, key: ++refusals });
    redraw();
  }));

function entryForm(label, value, oninput, onEnter) {
  function onsubmit(event) {
    event.preventDefault();
    const input = event.target.elements.text;
    const text = input.value.trim();
    // At once, since the next task may be typed before the server has answered.
    input.value = "";
    onEnter(text);
  }
  return h("form", { onsubmit, "data-own": true },
    h("input", { name: "text", value, oninput, autocomplete: "off", placeholder: `+ ${label}`, "aria-label": label }));
}

function retry(entry) {
  function onEnter(text) {
    refused.delete(entry);
    if (text) add(entry.kind, text);
    redraw();
  }
  return h(".stack.close", { key: entry.key, role: "alert" },
    entryForm("Not saved", entry.text, ({ target }) => (entry.text = target.value), onEnter), notice(entry.message, "bad"));
}

function adder(kind, label) {
  function onEnter(text) {
    typing[kind] = "";
    if (text) add(kind, text);
  }
  const form = entryForm(label, typing[kind] ?? "", ({ target }) => (typing[kind] = target.value), onEnter);
  return [form, [...refused].filter((entry) => entry.kind === kind).map(retry)];
}

function lane(title, notes, asCard, hint, tool) {
  const [shown, more] = inSteps(title, notes, CARDS_AT_ONCE);
  return h("section.lane", { key: title, "aria-label": title },
    h("h2", title, h("small", number(notes.length))),
    tool,
    shown.length ? h("ul", shown.map(asCard)) : h("p.blank", hint),
    more);
}

export function draw({ tasks, temporary }) {
  const open = (kind) => tasks.filter((task) => task.kind === kind && task.status === "active");
  const work = (title, found, hint, tool) => lane(title, found, ticket, hint, tool);
  const done = tasks.filter((task) => task.status === "closed");
  const addMemo = h("button.adder", { onclick: () => editNote({ reach: "temporary" }) }, "+ Add a temporary note");
  return [
    heading("Tasks", "Open work is handed to each new session until it is done."),
    h(".board",
      h(".stack",
        work("Tasks", open("task"), "Nothing is open.", adder("task", "Add a task")),
        open("handoff").length > 0 && work("Handoffs", open("handoff"))),
      work("Debt", open("debt"), "Shortcuts to come back to.", adder("debt", "Add debt")),
      lane("Done", done, ticket, "Tick a card to complete it."),
      lane("Temporary notes", temporary, memo, "For what holds only for now, such as “staging is down”.", addMemo)),
  ];
}
