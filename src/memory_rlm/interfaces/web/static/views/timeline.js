// A session's events: what was said, changed and run.

import { h } from "../dom.js";
import { EVENT_NAMES, clock, date, dateTime } from "../format.js";
import { icon } from "../icons.js";
import { badge, folded, pathLabel, prose } from "../parts.js";
import { linkToItem } from "../router.js";
import { forgetButton } from "./forgetting.js";

const DIFF_CLASSES = { "+": "added", "-": "removed", "@": "gap" };

/** Replies are Markdown. Its headings and bold words are set in bold, and the rest is left as it is. */
const emphasised = (text) =>
  text.replace(/^#{2,4} ([^*\n]+)$/gm, "**$1**").split(/(?<![\w`/*])\*\*(?![\s/])([^*\n]+)\*\*/)
    .map((part, at) => (at % 2 ? h("strong", prose(part)) : prose(part)));

const said = (event, most, draw) =>
  folded(event.id, event.text.split("\n"), most, (lines) => h("p.text", draw(lines.join("\n"))));

const output = (key, text, most) =>
  folded(key, text.split("\n"), most, (lines) => h("pre", lines.join("\n")));

function edit(event) {
  const line = (text) => h("div", { class: DIFF_CLASSES[text[0]], "data-sign": text[0] }, text[0] === "@" ? "⋯" : text.slice(1));
  const count = (sign) => event.diff.filter((text) => text[0] === sign).length;
  if (!event.diff.length) return h("p.text.muted", event.text.split("\n")[0]);
  return h(".block",
    h("header", pathLabel(event.files[0] ?? ""),
      count("+") > 0 && h("span.added", `+${count("+")}`), count("-") > 0 && h("span.removed", `−${count("-")}`)),
    folded(event.id, event.diff, 10, (lines) => h(".diff", lines.map(line))));
}

function command(event) {
  const failed = event.kind === "error";
  return h(".block", { class: failed && "failed" },
    h("header", h(".command", output(`${event.id} command`, event.command ? `$ ${event.command}` : event.text, 3)), failed && badge("Failed", "bad")),
    event.output && output(event.id, event.output, failed ? 8 : 3));
}

const BODIES = {
  request: (event) => h(".bubble", event.question && h("p.muted", event.question), said(event, 12, prose)),
  explanation: (event) => said(event, 8, emphasised),
  code_edit: edit,
  file_read: (event) => h("p.read", "Read ", pathLabel(event.files[0] ?? event.text)),
  bash_cmd: command,
  error: command,
  plan: (event) => h(".block", output(event.id, event.text, 6)),
  checkpoint: (event) => h(".block.compaction", h("header", "Compaction: what was saved of the context"), output(event.id, event.text, 4)),
  title: (event) => h("p.text", h("span.muted", "Named "), event.text),
};

export function timeline(events, soughtId, place) {
  const entries = events.map((event, at) => {
    const isNewDay = !at || date(event.time) !== date(events[at - 1].time);
    const name = EVENT_NAMES[event.kind];
    return [
      isNewDay && h("li.day", { key: `day ${event.id}` }, date(event.time)),
      h("li.event", { key: event.id, "data-kind": event.kind, "data-sought": event.id === soughtId, "data-item": true, tabindex: -1 },
        h("a.clock", { href: linkToItem(event.id), title: `${event.id}, ${dateTime(event.time)}` }, clock(event.time)),
        h("span.mark", { title: name, role: "img", "aria-label": name }, icon(event.kind)),
        h(".body", event.speaker === "subagent" && badge("Subagent"), BODIES[event.kind](event)),
        forgetButton(event.id, place)),
    ];
  });
  return h("ol.timeline", entries);
}
