// The list of sessions, and one session's timeline.

import { get } from "../api.js";
import { h } from "../dom.js";
import { counted, dateTime, number, span, sum } from "../format.js";
import { icon } from "../icons.js";
import { button, choices, empty, heading, meta, pager, prose, when } from "../parts.js";
import { linkTo } from "../router.js";
import { forgetSession } from "./forgetting.js";
import { timeline } from "./timeline.js";

const PER_PAGE = 30;
const ACTIVE_MS = 10 * 60_000;
const FILTERS = [
  ["", "All"],
  ["request,explanation", "Conversation"],
  ["code_edit", "Edits"],
  ["bash_cmd", "Commands"],
  ["error", "Failures"],
  ["checkpoint", "Compactions"],
];
const COUNTED = { request: "prompt", code_edit: "edit", bash_cmd: "command", error: "failure", checkpoint: "compaction" };

export async function load({ id, event, type, page }) {
  id ||= event && (await get(`/events/${encodeURIComponent(event)}`)).event.session_id;
  if (id) return get(`/sessions/${encodeURIComponent(id)}`, { type, page, around: event });
  return get("/sessions", { limit: PER_PAGE, offset: ((page ?? 1) - 1) * PER_PAGE });
}

const isActive = (session) => !session.ended && Date.now() - new Date(session.last_active) < ACTIVE_MS;

const about = (session, time) =>
  meta(
    isActive(session) && h("span.state.good", "Active"),
    time,
    `lasted ${span((new Date(session.last_active) - new Date(session.started)) / 1000)}`,
    session.branch,
    session.agent !== "claude-code" && session.agent,
    h("span.id", session.id.slice(0, 8)),
  );

function row(session) {
  const counts = Object.entries(COUNTED).map(([kind, noun]) => {
    const count = session.events_by_type[kind] ?? 0;
    const label = counted(count, noun);
    return h("span", { "data-kind": kind, class: !count && "none", title: label, role: "img", "aria-label": label }, icon(kind), number(count));
  });
  const href = linkTo("sessions", { id: session.id, page: isActive(session) && "last" });
  return h("a.row.session", { key: session.id, href, "data-item": true },
    h("div", h(".title", prose(session.title), session.work.length > 1 && h("small", ` and ${session.work.length - 1} more`)), about(session, when(session.last_active))),
    h(".counts", counts));
}

function list({ sessions, total }, page) {
  if (!total) {
    return [heading("Sessions"), empty("sessions", "No sessions yet",
      prose("Start Claude Code in this project, or run `memory-rlm import` to read its past sessions."))];
  }
  return [
    heading("Sessions", `${counted(total, "session")}, the latest first`),
    h(".counts.key", { "aria-hidden": true }, Object.entries(COUNTED).map(([kind, noun]) => h("span", { "data-kind": kind }, icon(kind), `${noun}s`))),
    h(".card.rows", sessions.map(row)),
    pager(page, Math.ceil(total / PER_PAGE), ["Newer", "Older"]),
  ];
}

function detail({ session, events, page, pages }, { type = "", event }) {
  const count = (types) => (types ? sum(types.split(",").map((t) => session.events_by_type[t] ?? 0)) : session.events);
  const filters = FILTERS.map(([types, label]) => [types, [label, h("small", number(count(types)))]]);
  const here = { id: session.id, event: null };
  const paging = () => pager(page, pages, ["Earlier", "Later"], here);
  return [
    h("a.back", { href: linkTo("sessions") }, icon("back"), "Sessions"),
    h("header.heading", h("div", h("h1.clamp", prose(session.title)), about(session, dateTime(session.started))),
      h(".tools",
        h("a.button", { href: linkTo("search", { session: session.id }) }, icon("search"), "Search in it"),
        button("Forget session", "forget", () => forgetSession(session), "wary"))),
    session.work.length > 0 && h("nav.meta", { "aria-label": "Its work" }, "Work:", session.work.map(({ id, title }) => h("a", { href: linkTo("work", { id }) }, title))),
    session.summary_by === "llm" && h("p.muted", `A model's summary: ${session.summary}`),
    h(".toolbar.apart", choices("Events", "type", type, filters, { ...here, page: null }), paging()),
    events.length ? timeline(events, event, { ...here, page }) : empty("sessions", "Nothing of this kind", "Choose another filter above."),
    paging(),
  ];
}

export const draw = (data, params) => (data.session ? detail(data, params) : list(data, Number(params.page ?? 1)));
