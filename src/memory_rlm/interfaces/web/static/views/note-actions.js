// What a person can do to a note.

import { send } from "../api.js";
import { act, dialog, field, toast } from "../dialogs.js";
import { h } from "../dom.js";
import { NOTE_KINDS, counted, kindName } from "../format.js";
import { focusAfterLoad } from "../place.js";
import { route, setParams } from "../router.js";
import { unstoppable } from "./forgetting.js";

const REACHES = { project: "This project", user: "All my projects", temporary: "Temporary", session: "One session" };
const BLANK = { text: "", kind: "fact", reason: "", subject: "", tags: [], files: [], reach: "project" };
const warn = (text) => toast(text, { tone: "warn" });
const listOf = (text) => text.split(",").map((part) => part.trim()).filter(Boolean);

const named = (ids) => (ids.length > 3 ? counted(ids.length, "note") : ids.join(", "));
const inPlaceOf = (ids) => (ids.length ? `, in place of ${named(ids)}` : "");

/** Say what a change did, and offer to undo it. */
export function announce(text, { undo: token, warnings, written = [] }, ids) {
  const wasOpen = route().params.id;
  async function undo() {
    if (!token) throw new Error(written.length ? `that changed ${written.join(", ")}; undo it with git` : "that changed nothing");
    await send("POST", `/undo/${token}`);
    toast(`Undone: ${text}`);
    if (route().name === "notes" && route().params.id) setParams({ id: wasOpen && (ids[0] ?? null) });
    focusAfterLoad(() => !route().params.id && document.querySelector(`main [data-key="${ids[0]}"] [data-item]`));
  }
  toast(written.length ? `${text}. Commit ${written.join(", ")}.` : text, { undo });
  warnings.forEach(warn);
}

function form(typed) {
  const input = (name, placeholder) => h("input", { name, value: typed[name], placeholder, autocomplete: "off" });
  const options = (pairs) => pairs.map(([value, label]) => h("option", { value }, label));
  const expiry = field("Expires", input("expires", "A span such as 3d, or a date"));
  const onchange = ({ target }) => (expiry.hidden = target.value !== "temporary");
  expiry.hidden = typed.reach !== "temporary";
  return [
    field("Text", h("textarea", { name: "text", rows: 5, required: true, value: typed.text })),
    field("Reason", h("textarea", { name: "reason", rows: 2, placeholder: "Why it is so", value: typed.reason })),
    h(".pair",
      field("Kind", h("select", { name: "kind", value: typed.kind }, options(NOTE_KINDS.map((k) => [k, kindName(k)])))),
      field("Reach", h("select", { name: "reach", value: typed.reach, onchange }, options(Object.entries(REACHES)))),
      field("Subject", input("subject", "A short title")),
      field("Tags", input("tags", "api, billing"))),
    field("Files", input("files", "The note says so when these change")),
    expiry,
  ];
}

/** A new note, if the one given has no id. */
export function editNote(given = {}, afterwards = () => {}) {
  const note = { ...BLANK, ...given };
  const before = { ...note, tags: note.tags.join(", "), files: note.files.join(", "), expires: "" };
  async function submit(typed) {
    if (typed.reach !== "temporary") typed.expires = "";
    // Only what was changed here is sent, so that an agent's change meanwhile is not undone.
    const names = Object.keys(typed).filter((name) => (note.id ? typed[name] !== before[name] : typed[name]));
    const fields = Object.fromEntries(names.map((name) => [name, ["tags", "files"].includes(name) ? listOf(typed[name]) : typed[name]]));
    if (!names.length) return;
    const saved = await (note.id ? send("PATCH", `/notes/${note.id}`, fields) : send("POST", "/notes", fields));
    const text = saved.action === "confirmed" ? `Confirmed ${saved.id}, which says that already` : `Saved ${saved.id}${inPlaceOf(saved.superseded)}`;
    announce(text, saved, note.id ? [note.id] : []);
    afterwards();
    // A change of reach may change the id.
    if (route().name === "notes" && (!note.id || route().params.id === note.id)) setParams({ id: saved.id });
  }
  const title = note.id ? `Edit ${note.id}` : "New note";
  dialog({ title, draft: `${title} ${note.reach}`, content: form(before), action: "Save", submit });
}

const DONE = { confirm: "Accepted", dismiss: "Dismissed", restore: "Restored", pin: "Pinned", unpin: "Unpinned" };

/** `action` is a key of DONE. */
export const judge = (action, notes) =>
  act(async () => {
    const result = await send("POST", "/review", { action, ids: notes.map((note) => note.id) });
    announce(`${DONE[action]} ${named(result.ids)}${inPlaceOf(result.superseded)}`, result, result.ids);
  });

export const dismiss = (note) => judge("dismiss", [note]);
export const pin = (note) => judge(note.pinned ? "unpin" : "pin", [note]);

export function supersede(notes, afterwards) {
  const ids = notes.map((note) => note.id);
  async function submit({ text, by }) {
    const result = await send("POST", "/supersede", { ids, text: text.trim(), by: by.trim() });
    announce(`Superseded ${named(ids)} with ${result.id}`, result, ids);
    afterwards();
  }
  const content = [
    h("blockquote.text", notes.map((note) => note.text).join("\n\n")),
    field("What holds now", h("textarea", { name: "text", rows: 4, autofocus: true })),
    field("Or the id of a note that says so", h("input", { name: "by", placeholder: "n12", autocomplete: "off" })),
    h("p.muted", "What is superseded stays in the history, and is no longer handed to the model."),
  ];
  dialog({ title: `Supersede ${named(ids)}`, draft: `Supersede ${ids}`, content, action: "Supersede", submit });
}

export const resolve = (note, other, keepBoth) =>
  act(async () => {
    const result = await send("POST", `/notes/${note.id}/resolve`, { other: other.id, keep_both: keepBoth });
    announce(keepBoth ? `Kept ${note.id} and ${other.id}` : `Kept ${note.id}${inPlaceOf([other.id])}`, result, [note.id]);
  });

export const keepOnly = (note, group) =>
  act(async () => {
    const others = group.map((each) => each.id).filter((id) => id !== note.id);
    const result = await send("POST", `/notes/${note.id}/merge`, { others });
    announce(`Kept ${note.id}${inPlaceOf(others)}`, result, [note.id]);
  });

export function share(note) {
  async function submit() {
    const { notes, warnings } = await send("POST", `/notes/${note.id}/share`);
    toast(`Wrote ${notes[0].path}. Commit it to share it.`);
    warnings.forEach(warn);
  }
  const effect = "It is written to the repository as a Markdown file. Once you commit that, your team has it.";
  dialog({ title: `Share ${note.id}?`, content: [h("blockquote.text", note.text), h("p.muted", effect)], action: "Share", submit });
}

export function unshare(note) {
  async function submit() {
    const { warnings } = await send("DELETE", `/notes/${note.id}/share`);
    warnings.forEach(warn);
  }
  const effect = "The note stays here as a private one. Its file is removed, unless someone else wrote it or it was edited by hand.";
  dialog({ title: `Stop sharing ${note.id}?`, content: h("p.muted", effect), action: "Stop sharing", submit });
}

export const forget = (note) =>
  act(async () => {
    const plan = await send("DELETE", `/notes/${note.id}?dry_run=true`);
    const also = [[plan.events.length, "event"], [plan.notes.length - 1, "other note"]]
      .filter(([count]) => count > 0).map(([count, noun]) => counted(count, noun));
    const effect = `It is erased for good, with the words that it quotes, from the backups too.${also.length ? ` With it go ${also.join(" and ")}.` : ""}`;
    async function submit() {
      const { warnings } = await send("DELETE", `/notes/${note.id}`);
      toast(`Forgot ${note.id}`);
      warnings.forEach(warn);
      if (route().params.id === note.id) setParams({ id: null });
    }
    const content = [h("blockquote.text", note.text), h("p.muted", effect)];
    dialog({ title: `Forget ${note.id}?`, content, action: "Forget", tone: "danger", submit: unstoppable(submit) });
  });
