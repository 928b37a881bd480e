// What can be done to a line of a briefing, by what it stands for.

import { get, send } from "../api.js";
import { act, once, toast } from "../dialogs.js";
import { h } from "../dom.js";
import { iconButton } from "../parts.js";
import { forgetButton, forgetSession } from "./forgetting.js";
import { dismiss, editNote, forget, pin } from "./note-actions.js";

const OPEN_KINDS = ["task", "debt", "handoff"];

const complete = ({ id }) =>
  act(async () => {
    await send("POST", `/tasks/${id}/complete`);
    toast(`Completed ${id}`, { undo: () => send("POST", `/notes/${id}/confirm`) });
  });

const dismissCommand = (command) =>
  act(async () => {
    const { id } = await send("POST", "/briefing/dismiss", { command });
    toast(`Dismissed ${command}`, { undo: () => send("DELETE", `/notes/${id}/dismiss`) });
  });

function ofNote({ id, kind, pinned, status }) {
  const offer = (label, picture, action) =>
    iconButton(`${label} ${id}`, picture, once(() => get(`/notes/${id}`).then(({ note }) => action(note), (error) => toast(error.message, { tone: "bad" }))));
  return [
    status === "active" && [
      offer("Edit", "code_edit", editNote),
      OPEN_KINDS.includes(kind) ? offer("Complete", "check", complete) : offer(pinned ? "Unpin" : "Pin", "pin", pin),
      offer("Dismiss", "close", dismiss),
    ],
    offer("Forget", "forget", forget),
  ];
}

export function actions({ subject, command }) {
  if (command) return h(".actions", iconButton(`Dismiss ${command}`, "close", once(() => dismissCommand(command))));
  if (subject?.session_id) {
    const id = subject.session_id;
    return h(".actions", iconButton(`Forget session ${id.slice(0, 8)}`, "forget", () => forgetSession({ id })));
  }
  return h(".actions", subject && (subject.kind ? ofNote(subject) : /^e\d+$/.test(subject.id) && forgetButton(subject.id)));
}
