// The list of notes or the review queue, beside the chosen note.

import { get, orRefusal } from "../api.js";
import { h } from "../dom.js";
import { NOTE_KINDS, KNOWLEDGE_KINDS, counted, kindName } from "../format.js";
import { button, choices, empty, heading, liveInput, notice, pager, select } from "../parts.js";
import { focusAfterLoad } from "../place.js";
import { setParams } from "../router.js";
import { editNote } from "./note-actions.js";
import { noteDetail } from "./note-detail.js";
import { actionButtons, beginRows, endRows, inboxKeys, row, selectionBar } from "./note-inbox.js";
import { groupChoices, loadReview, review } from "./note-review.js";

const PER_PAGE = 50;
const TABS = [["", "Active"], ["review", "To review"], ["all", "With history"]];
const KINDS = [["", "All knowledge"], ...NOTE_KINDS.map((kind) => [kind, kindName(kind)])];

async function loadList({ tab, q, kind = KNOWLEDGE_KINDS.join(), tag }, page) {
  const wanted = { query: q, partial: true, kind, tag, all: tab === "all", limit: PER_PAGE, offset: (page - 1) * PER_PAGE };
  const found = await get("/notes", wanted);
  return { ...found, pages: Math.ceil(found.total / PER_PAGE) };
}

/** A page that has been emptied gives way to the last one. */
async function loadPage(params, page) {
  const found = await (params.tab === "review" ? loadReview : loadList)(params, page);
  return found.pages && page > found.pages ? loadPage(params, found.pages) : { ...found, page };
}

export async function load(params) {
  const [listed, chosen] = await Promise.all([
    loadPage(params, Number(params.page ?? 1)),
    params.id && get(`/notes/${encodeURIComponent(params.id)}`).catch(orRefusal),
  ]);
  return { listed, chosen };
}

function list({ notes, total, page, pages }, { q, kind, tag }) {
  if (!total && (q || kind || tag)) return empty("notes", "No note matches", "Try other words, or another kind.");
  if (!total) {
    return empty("notes", "No notes yet",
      "Decisions, conventions and fixes are distilled when a session ends. You can also write one now.");
  }
  return [
    h(".card.rows", { key: "notes" }, notes.map((note) => row({ note }))),
    pager(page, pages, ["Previous", "Next"], { id: null }) || h("p.muted", counted(total, "note")),
  ];
}

function leaveFilter(event) {
  if (!["Enter", "ArrowDown"].includes(event.key) || event.isComposing) return;
  event.preventDefault();
  // The rows on the page may still be those of the words before.
  focusAfterLoad(() => document.querySelector("main [data-item]"));
  setParams({ q: event.target.value, page: null, id: null });
}

export const keys = () => ({
  ...inboxKeys(),
  n: () => editNote(),
  f: () => document.querySelector("main input[data-key=q]").select(),
});

export function draw({ listed, chosen }, params) {
  const { tab = "", q, kind = "", tag } = params;
  const isReview = tab === "review";
  beginRows(chosen?.note);
  const content = isReview ? review(listed, params) : list(listed, params);
  endRows();
  return [
    heading("Notes", null, button("New note", "plus", () => editNote(), "primary")),
    h(".toolbar",
      choices("Which notes", "tab", tab, TABS, { page: null, id: null, group: null }),
      liveInput("Filter", "q", q, { onkeydown: leaveFilter }),
      select("Kind", "kind", kind, KINDS),
      !isReview && tag && button(`#${tag}`, "close", () => setParams({ tag: null }))),
    isReview && groupChoices(listed, params),
    chosen?.error && notice(chosen.error, "bad"),
    h(".split", { key: "split", class: chosen?.note && "open" },
      h(".stack", selectionBar(), content),
      chosen?.note && noteDetail(chosen.note, actionButtons([chosen.note]))),
  ];
}
