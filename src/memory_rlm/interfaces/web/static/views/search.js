// Search as you type.

import { get, orRefusal } from "../api.js";
import { h } from "../dom.js";
import { EVENT_NAMES, capital, counted } from "../format.js";
import { icon } from "../icons.js";
import { badge, button, choices, empty, heading, kindBadge, liveInput, meta, notice, pathLabel, select, when } from "../parts.js";
import { linkTo, linkToItem, linkWith, setParams } from "../router.js";

const [STEP, MAX_RESULTS] = [30, 990];
const TYPES = [["", "Everything"], ["note", "Notes"], ["code", "Code"], ["document", "Documents"], ...Object.entries(EVENT_NAMES)];
const PERIODS = [["", "Any time"], ["1d", "Last 24 hours"], ["7d", "Last 7 days"], ["30d", "Last 30 days"]];
// By words unless asked, since a remote embedding model would be paid for at each key.
const MODES = [["", "Words"], ["hybrid", "Words and meaning"]];
const VERBATIM = new Set(["code", "code_edit", "file_read", "bash_cmd", "error"]);
const SMALL_WORDS = /^(the|and|for|was|did|does|why|how|what|when|with|that|this|are|not)$/;

export async function load({ q = "", mode = "keyword", limit = STEP, type, since, file, session, doc }) {
  if (doc) {
    const [{ documentCard }, source] = await Promise.all([import("./document.js"), get(`/documents/${encodeURIComponent(doc)}`).catch(orRefusal)]);
    return () => documentCard(source, doc);
  }
  if (!q.trim()) return null;
  // One more than is shown, to know whether the list is cut.
  return get("/search", { query: q, partial: true, mode, limit: Number(limit) + 1, type, since, file, session }).catch(orRefusal);
}

function highlighted(text, query) {
  const words = (query.toLowerCase().match(/[\p{L}\p{N}]{2,}/gu) ?? []).filter((word) => !SMALL_WORDS.test(word));
  if (!words.length) return text;
  const stems = words.map((word) => (word.length < 3 ? `\\b${word}\\b` : `${word.replace(/(?<=.{4})(ing|ed|es|s)$/, "")}(?:ing|ed|es|s)?`));
  return text.split(new RegExp(`(${stems.join("|")})`, "iu")).map((part, at) => (at % 2 ? h("mark", part) : part));
}

function result(hit, query) {
  const node = hit.kind === "code" ? `symbol:${hit.id}` : hit.id;
  const isLinked = hit.kind === "document" && hit.place.startsWith("./");
  const href = isLinked ? linkWith({ doc: hit.id }) : linkToItem(hit.id) ?? linkTo("graph", { around: node });
  return h("a.row", { key: hit.id, href, "data-item": true },
    meta(kindBadge(hit.kind), hit.place ?? (hit.files[0] && pathLabel(hit.kind === "code" ? hit.id : hit.files[0])),
      hit.author, when(hit.time),
      hit.status && hit.status !== "active" && badge(capital(hit.status)),
      hit.cautions.map((text) => badge(capital(text), "warn"))),
    h("p.snippet", { class: VERBATIM.has(hit.kind) && "mono" }, highlighted(hit.snippet, query)),
    meta(hit.work && h("span.origin", icon("work"), hit.work.title), hit.work?.revised_by && badge("Undone later", "warn"),
      hit.session_id && `session ${hit.session_id.slice(0, 8)}`, hit.branch && `on ${hit.branch}`));
}

function results(found, { q, limit = STEP }) {
  if (!found) {
    return empty("search", "Search everything that was said and done",
      "Prompts, replies, edits, commands, notes and code. Try a name, an error, or a question such as “what did we decide last week”.");
  }
  if (found.error) return notice(found.error, "bad");
  const notices = found.notices.filter((text) => !text.endsWith("raise the limit.")).map((text) => notice(text));
  if (!found.results.length) return [notices, empty("search", "No results", `${capital(found.reason)}.`)];
  const hits = found.results.slice(0, limit);
  const hasMore = found.results.length > hits.length;
  const more = () => setParams({ limit: Math.min(Number(limit) + STEP, MAX_RESULTS) });
  const count = `${hasMore ? "The best " : ""}${counted(hits.length, "result")}`;
  return [
    notices,
    h("p.muted", { role: "status" }, found.query === q ? count : `${count} for “${found.query}”`),
    h(".card.rows", { key: "results" }, hits.map((hit) => result(hit, found.query))),
    hasMore && h(".pager", limit < MAX_RESULTS ? button("More results", null, more) : h("span.muted", "There are more; narrow the search.")),
  ];
}

export function draw(found, params) {
  const { q, type = "", since = "", mode = "", file, session, doc } = params;
  if (doc) return [heading("Linked document", "Changes are written to its file in the repository."), found()];
  return [
    heading("Search"),
    h("label.searchbox", icon("search"), liveInput("Search the memory", "q", q, { "data-first": true })),
    h(".toolbar", { key: "filters" },
      select("Type", "type", type, TYPES),
      select("Period", "since", since, PERIODS),
      liveInput("File or folder", "file", file),
      session && button(`Session ${session.slice(0, 8)}`, "close", () => setParams({ session: null })),
      choices("Match by", "mode", mode, MODES)),
    results(found, params),
  ];
}
