// Health of capture, activity over time, the busiest files, and what was injected and spent.

import { get } from "../api.js";
import { h } from "../dom.js";
import { MOMENTS, clock, counted, date, dateTime, day, number, sum } from "../format.js";
import { card, choices, empty, facts, heading, notice, pathLabel, prose, when } from "../parts.js";
import { linkTo } from "../router.js";
import { trouble } from "../shell.js";

const PERIODS = [["1d", "24 hours"], ["7d", "7 days"], ["30d", "30 days"], ["", "All time"]];
const SERIES = [
  ["request", "Conversation", ["request", "explanation", "plan", "checkpoint", "title"]],
  ["code_edit", "Edits", ["code_edit"]],
  ["file_read", "Reads", ["file_read"]],
  ["bash_cmd", "Commands", ["bash_cmd"]],
  ["error", "Failures", ["error"]],
];
const TOP_FILES = 10;
const STEP_TITLES = { 1: "Events per hour", 24: "Events per day", 168: "Events per week", 672: "Events per four weeks" };

export async function load({ since }) {
  const [stats, capture, activity] = await Promise.all([get("/stats"), get("/capture"), get("/activity", { since })]);
  return { stats, capture, activity };
}

function tiles(stats) {
  const tile = (href, label, value, detail) =>
    h("a.tile", { href }, h("span.muted", label), h("strong", number(value)), h("small", detail));
  const pending = stats.undistilled_sessions;
  return h(".tiles",
    tile(linkTo("sessions"), "Sessions", stats.sessions, stats.last_event ? ["last active ", when(stats.last_event)] : "none yet"),
    tile(linkTo("search"), "Events", stats.events, `${(stats.bytes / 1e6).toFixed(1)} MB on disk`),
    tile(linkTo("notes"), "Notes and tasks", stats.notes, pending ? `${counted(pending, "session")} to distil` : "nothing left to distil"),
    tile(linkTo("graph"), "Symbols", stats.symbols, `in ${counted(stats.source_files, "file")}`));
}

/** The least round number that holds `value` and has a whole half. */
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 10)) - 1);
  return [10, 12, 16, 20, 30, 40, 50, 60, 80, 100].map((n) => n * unit).find((n) => n >= value);
}

function chart({ steps, step_seconds: seconds }) {
  const rows = steps.map((step) => SERIES.map(([, , types]) => sum(types.map((t) => step.events_by_type[t] ?? 0))));
  const total = sum(rows.flat());
  if (!total) return card("Activity", null, h("p.blank", "Nothing was recorded in this period."));
  const top = roundUp(Math.max(...rows.map(sum)));
  const [short, long] = seconds < 86400 ? [clock, dateTime] : [seconds > 86400 ? date : day, date];
  function bar(counts, at) {
    const lines = SERIES.map(([, name], n) => counts[n] && `${name}: ${number(counts[n])}`).filter(Boolean);
    const pieces = SERIES.map(([kind], n) =>
      counts[n] > 0 && h("i", { "data-kind": kind, style: { height: `${(100 * counts[n]) / top}%` } }));
    return h(".bar", { title: [long(steps[at].start), ...lines].join("\n") }, pieces);
  }
  const legend = SERIES.map(([kind, name], n) =>
    h("span.kind", { "data-kind": kind }, name, h("b", number(sum(rows.map((row) => row[n]))))));
  const marks = [0, 0.5, 1].map((at) => h("span", short(steps[Math.round(at * (steps.length - 1))].start)));
  return card(STEP_TITLES[seconds / 3600] ?? "Activity", h(".legend", legend),
    h(".chart", { role: "img", "aria-label": `${counted(total, "event")} since ${date(steps[0].start)}` },
      h(".scale", [top, top / 2, 0].map((value) => h("span", number(value)))),
      h(".bars", rows.map(bar)),
      h(".marks", marks)));
}

function busiest(files) {
  const share = (kind, count) =>
    h("i", { "data-kind": kind, style: { width: `${(100 * count) / (files[0].edits + files[0].reads)}%` } });
  const row = ({ path, edits, reads }) =>
    h("tr", { key: path },
      h("td.wide", h("a", { href: linkTo("graph", { around: `file:${path}` }) }, pathLabel(path))),
      h("td.optional", h(".meter", share("code_edit", edits), share("file_read", reads))),
      h("td", number(edits)), h("td", number(reads)));
  const head = h("tr", h("th", "File"), h("th.optional"), h("th", "Edits"), h("th", "Reads"));
  return card("Busiest files", files.length >= TOP_FILES && h("span.muted", `The top ${TOP_FILES}`),
    files.length ? h("table", head, files.map(row)) : h("p.blank", "No file was read or edited in this period."));
}

function health(stats, capture) {
  const problems = [...capture.problems, ...stats.problems];
  const wrong = trouble({ capture: stats.capture, wiring: capture.wiring });
  const hooks = Object.entries(capture.hooks).sort(([, a], [, b]) => b.localeCompare(a));
  const [tone, word] = problems.length ? ["warn", "Needs attention"] : hooks.length ? ["good", "Healthy"] : ["", "Waiting"];
  const waiting = [[stats.jobs, "job"], [stats.spooled, "spool file"], [stats.index_lag, "unindexed event"]]
    .filter(([count]) => count).map(([count, noun]) => counted(count, noun));
  return card("Capture", h("span.state", { class: wrong?.tone ?? tone }, wrong?.word ?? word),
    problems.map((text) => notice(text)),
    facts({
      "Last hook": hooks.length ? [`${hooks[0][0]}, `, when(hooks[0][1])] : prose("None has run here. `memory-rlm doctor` checks the wiring."),
      Queue: waiting.join(", ") || "Empty",
      "Code index": stats.code_indexed ? ["Updated ", when(stats.code_indexed)] : "Not built yet",
    }));
}

function spent(injected, llm) {
  const row = ({ moment, times, chars }) =>
    h("tr", h("td.wide", MOMENTS[moment] ?? moment), h("td", number(times)), h("td", number(chars)));
  const head = h("tr", h("th", "Moment"), h("th", "Times"), h("th", "Characters"));
  const tokens = `${counted(llm.requests, "request")} in all: ${number(llm.input_tokens)} tokens in, ${number(llm.output_tokens)} out`;
  return card("Injected and spent", h("a", { href: linkTo("briefing", { tab: "injected" }) }, "See why"),
    injected.length ? h("table", head, injected.map(row)) : h("p.blank", "Nothing was injected in this period."),
    h("footer.muted", llm.provider || llm.requests ? `${llm.model ?? "LLM"}, ${tokens}` : "No LLM is set, so distilling costs nothing."));
}

export function draw({ stats, capture, activity }, { since = "" }) {
  const start = empty("overview", "Nothing is recorded yet",
    prose("Use Claude Code in this project and its work appears here as it happens. `memory-rlm import` reads past sessions."));
  return [
    heading("Overview", null, stats.events > 0 && choices("Period", "since", since, PERIODS)),
    tiles(stats),
    stats.events ? chart(activity) : h("section.card", start),
    h(".columns", busiest(activity.files), h(".stack", health(stats, capture), spent(activity.injected, stats.llm))),
  ];
}
