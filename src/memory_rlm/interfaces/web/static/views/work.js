// The work log by day, which is the dashboard's front.

import { get, orRefusal } from "../api.js";
import { h } from "../dom.js";
import { clock, counted, dayName } from "../format.js";
import { choices, empty, heading, liveInput, meta, notice, prose, select } from "../parts.js";
import { linkTo, linkWith } from "../router.js";
import { TURNS, stateBadge, workPage } from "./work-page.js";

const PER_PAGE = 30;
const PERIODS = [["", "Any time"], ["today", "Today"], ["yesterday", "Since yesterday"], ["7d", "Last 7 days"], ["30d", "Last 30 days"]];
const STATES = [["", "All"], ["true", "Left open"]];

export function load({ id, turns = TURNS, q, branch, since, open, page = 1 }) {
  if (id) return get(`/work/${encodeURIComponent(id)}`, { turns });
  return get("/work", { query: q, branch, since, open, limit: PER_PAGE, offset: (page - 1) * PER_PAGE }).catch(orRefusal);
}

function row(work) {
  const [open, ...alsoOpen] = work.left_open;
  const some = (items, noun, least = 1) => items.length >= least && counted(items.length, noun);
  return h("a.row.work", { key: work.id, href: linkTo("work", { id: work.id }), "data-item": true },
    h("time.muted", { datetime: work.time }, clock(work.time)),
    h(".body",
      h("header", h("span.title", prose(work.title)), stateBadge(work.state)),
      work.outcome && h("p.clamp.muted", prose(work.outcome)),
      open && h("p.clamp.left-open", "Open, ", prose(open), alsoOpen.length > 0 && ` (and ${alsoOpen.length} more)`),
      meta(work.branch && h("span.mono", work.branch), work.pull_request && `PR #${work.pull_request}`,
        some(work.files, "file"), some(work.commits, "commit"), some(work.sessions, "session", 2),
        work.authors[0], work.agents.filter((agent) => agent !== "claude-code"))));
}

function paging({ work, more }, page) {
  const first = (page - 1) * PER_PAGE + 1;
  const link = (to, text, leads) => h("a.button", { key: text, href: leads && linkWith({ page: to }) }, text);
  const place = work.length ? `${first} to ${first + work.length - 1}${more ? "; there is earlier work" : ", the earliest"}` : "Past the end";
  return (more || page > 1) &&
    h("nav.pager", { "aria-label": "Pages" }, link(page - 1, "Later", page > 1), h("span.muted", place), link(page + 1, "Earlier", more));
}

function days(data, isFiltered) {
  if (data.error) return notice(data.error, "bad");
  if (!data.work.length && isFiltered) return empty("work", "No work fits these filters", h("a", { href: linkTo("work") }, "Show all work"));
  if (!data.work.length) {
    return empty("work", "No work is recorded yet",
      prose("Use Claude Code in this project and its work appears here as it happens. `memory-rlm import` reads past sessions."));
  }
  return [...Map.groupBy(data.work, (work) => dayName(work.time))].map(([name, works]) =>
    h("section.stack.close", { key: name }, h("h2", name), h(".card.rows", works.map(row))));
}

export function draw(data, { id, turns = TURNS, q, branch = "", since = "", open = "", page = 1 }) {
  if (id) return workPage(data, Number(turns));
  const branches = [["", "Any branch"], ...(data.branches ?? []).map((name) => [name, name])];
  return [
    heading("Work", null, choices("State", "open", open, STATES, { page: null })),
    h(".toolbar.filters", { key: "filters" },
      liveInput("Filter by words, file or branch", "q", q), select("Branch", "branch", branch, branches), select("Period", "since", since, PERIODS)),
    data.pending_sessions > 1 && notice(`${counted(data.pending_sessions, "session")} are still being divided into work.`),
    days(data, q || branch || since || open || page > 1),
    !data.error && paging(data, Number(page)),
  ];
}
