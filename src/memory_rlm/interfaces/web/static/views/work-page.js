// One work: what was asked, concluded, edited, committed and left open.

import { h } from "../dom.js";
import { capital, counted, dateTime } from "../format.js";
import { icon } from "../icons.js";
import { badge, card, facts, inSteps, itemLink, meta, pathLabel, prose } from "../parts.js";
import { linkTo, linkToItem, setParams } from "../router.js";
import { forgetButton } from "./forgetting.js";

export const TURNS = 20;
const TONES = { committed: "good", merged: "good", edited: "accent", revised: "warn", reverted: "bad", discarded: "bad" };

export const stateBadge = (state) => badge(capital(state), TONES[state]);
const workLink = ({ id, title }) => h("div", h("a", { href: linkTo("work", { id }) }, title));

function listCard(key, title, items, step, entry) {
  const [shown, more] = inSteps(`${key} ${title}`, items, step);
  return items.length > 0 && card(title, h("span.muted", items.length), h("ul.entries", shown.map(entry)), more);
}

const said = (event) =>
  h("li.said", { key: event.id, "data-kind": event.kind, "data-item": true, tabindex: -1 },
    h("div", { class: event.kind === "request" && "bubble" },
      meta(h("strong", capital(event.speaker)), h("a", { href: linkToItem(event.id) }, dateTime(event.time))),
      h("p.text", prose(event.text))),
    forgetButton(event.id));

function about({ work, plans, revised_by: later, undid }) {
  return card("About", null, facts({
    Began: dateTime(work.started),
    "Last active": dateTime(work.time),
    Who: [...work.authors, ...work.agents].join(", "),
    Sessions: work.sessions.map((id) => [h("a.id", { href: linkTo("sessions", { id }) }, id.slice(0, 8)), " "]),
    Plan: plans.map(({ event, title }) => h("div", h("a", { href: linkToItem(event) }, title || event))),
    "Revised by": later && workLink(later),
    "Reverted by": work.state === "reverted" && h("span.id", work.revised_by.slice(0, 8)),
    "It undid": undid.map(workLink),
  }));
}

export function workPage(data, turns) {
  const { work, reason, left_open: open, commits, conversation } = data;
  const openItem = ({ kind, text, event }) => h("li.text", h("b", capital(kind)), ": ", prose(text), " ", event && itemLink(event));
  const file = (path) => h("li", h("a", { href: linkTo("graph", { around: `file:${path}` }) }, pathLabel(path)));
  const commit = ({ id, subject }) => h("li.text", h("span.id", id.slice(0, 8)), " ", subject);
  return [
    h("a.back", { href: linkTo("work") }, icon("back"), "Work"),
    h("header.heading", h("div", h("h1.text", prose(work.title)),
      meta(stateBadge(work.state), work.branch && h("span.mono", work.branch), work.pull_request && `PR #${work.pull_request}`,
        counted(work.sessions.length, "session"), h("span.id", work.id)))),
    h(".columns", { key: work.id },
      h(".stack",
        work.outcome && card("Outcome", null, h("p.text", prose(work.outcome)), reason && h("p.text", h("b", "Cause: "), prose(reason))),
        listCard(work.id, "Left open", open, 10, openItem),
        conversation.length > 0 && card("Requests and conclusions", data.more && h("span.muted", `The first ${turns}`),
          h("ol.entries.conversation", conversation.map(said)),
          data.more && h("button.more", { onclick: () => setParams({ turns: 2 * turns }), "data-item": true }, "Show later ones"))),
      h(".stack", about(data), listCard(work.id, "Commits", commits, 15, commit), listCard(work.id, "Files edited", work.files, 15, file))),
  ];
}
