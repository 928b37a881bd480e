// The queue of notes to review: the start of each group, or one group in pages.

import { get } from "../api.js";
import { h } from "../dom.js";
import { number, sum } from "../format.js";
import { choices, empty, pager } from "../parts.js";
import { linkWith } from "../router.js";
import { keepOnly, resolve } from "./note-actions.js";
import { bothButton, row } from "./note-inbox.js";

const [PER_PAGE, PER_GROUP] = [50, 20];

const rows = (notes) => h(".card.rows", notes.map((note) => row({ note }, true)));

function sideBySide(group, isConflict) {
  const keep = (note) => (isConflict ? resolve(note, group.find((other) => other !== note), false) : keepOnly(note, group));
  return h(".card.rows", { key: group.map((note) => note.id).join() },
    h(".sides", group.map((note) => row({ note, group, keep, isConflict }))),
    isConflict && h("footer", bothButton(group)));
}

const GROUPS = {
  conflicts: ["Possible conflicts", "Both are handed to the model until you say otherwise.", (pairs) => pairs.map((pair) => sideBySide(pair, true))],
  suggested: ["Suggested", "Guesses. The model is told of none until you accept it.", rows],
  changed: ["Changed", "The code that they are about has moved on.", rows],
  duplicates: ["Duplicates", "The one that you keep takes the others' evidence.", (groups) => groups.map((group) => sideBySide(group, false))],
  new: ["New", "Distilled from sessions, and not yet confirmed.", rows],
};

export async function loadReview({ q, kind, group }, page) {
  const limit = group ? PER_PAGE : PER_GROUP;
  const found = await get("/review", { query: q, kind, group, limit, offset: group && (page - 1) * limit });
  return { ...found, pages: Math.ceil((found.totals[group] ?? 0) / limit) };
}

export function groupChoices({ totals }, { group = "" }) {
  const label = (title, count) => [title, h("small", number(count))];
  const filled = Object.entries(GROUPS).filter(([name]) => totals[name] || name === group);
  const options = filled.map(([name, [title]]) => [name, label(title, totals[name])]);
  return options.length > 0
    && h(".toolbar", { key: "groups" }, choices("Group", "group", group, [["", label("All", sum(Object.values(totals)))], ...options], { page: null, id: null }));
}

export function review(found, { q, kind, group }) {
  function part([name, [title, why, asContent]]) {
    const total = found.totals[name];
    return h("section.stack.close", { key: name },
      h("div", h("h2", title, h("small", number(total))), h("p.muted", why)),
      asContent(found[name]),
      !group && total > PER_GROUP && h("a.more", { href: linkWith({ group: name, id: null }) }, `Show all ${number(total)}`));
  }
  const parts = Object.entries(GROUPS).filter(([name]) => found[name].length).map(part);
  if (parts.length) return [parts, group && pager(found.page, found.pages, ["Previous", "Next"], { id: null })];
  if (q || kind) return empty("notes", "No note matches", "Try other words, or another kind.");
  return empty("check", group ? "Nothing is left in this group" : "Nothing to review",
    "Suggestions, possible conflicts, newly distilled notes, notes whose code has changed, and near-duplicates appear here.");
}
