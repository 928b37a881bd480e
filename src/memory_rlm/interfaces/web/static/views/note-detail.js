// One note, with its evidence and freshness.

import { h } from "../dom.js";
import { capital, dateTime } from "../format.js";
import { icon } from "../icons.js";
import { badge, button, closeLink, facts, itemLink, kindBadge, meta, notice, pathLabel, prose, when } from "../parts.js";
import { linkTo } from "../router.js";
import { forget, share, unshare } from "./note-actions.js";

const BASES = {
  user: "Said by the user",
  command: "Confirmed by a command",
  assistant: "Stated by the assistant",
  explicit: "Saved explicitly",
  team: "Shared by the team",
};
const FRESHNESS = { current: ["Code unchanged", "good"], changed: ["Code changed", "warn"], gone: ["Code gone", "bad"] };
const REACHES = { user: "All projects", session: "One session", temporary: "Temporary" };

export const marks = (note, isStatusKnown) => [
  note.pinned && h("span.badge.accent", icon("pin"), "Pinned"),
  note.shared && note.status !== "withdrawn" && badge(note.basis === "team" ? "Team" : "Shared", "accent"),
  note.status !== "active" && !isStatusKnown && badge(capital(note.status)),
  note.freshness && badge(...FRESHNESS[note.freshness]),
  note.unmerged && badge("Not merged", "warn"),
  REACHES[note.reach] && badge(REACHES[note.reach]),
];

const evidence = (piece) =>
  h("li", meta(h("strong", BASES[piece.basis] ?? capital(piece.basis)), piece.author, when(piece.time), piece.events.slice(0, 6).map(itemLink)),
    piece.quote && h("blockquote.text", prose(piece.quote)));

const earlier = (version) => h("li", meta(`Until ${dateTime(version.until)}`), h("blockquote.text", version.text));

function tiedTo(note) {
  const anchors = note.anchors.length ? note.anchors : note.files.map((file) => ({ file }));
  return anchors.map(({ file, symbol }) =>
    h("a.tie", { href: linkTo("graph", { around: `file:${file}` }) }, pathLabel(file), symbol && h("code", symbol)));
}

export function noteDetail(note, actions) {
  const isActive = note.status === "active";
  return h("article.card.detail", { key: note.id, "data-panel": true, tabindex: -1, "aria-label": `Note ${note.id}` },
    h("header", h(".marks", kindBadge(note.kind), h("span.id", note.id), marks(note)),
      closeLink({ id: null })),
    note.subject && h("h2", note.subject),
    h("p.text.lead", prose(note.text)),
    note.cautions.length > 0 && notice(`${note.cautions.join("; ")}. Accept it if it still holds.`),
    h(".toolbar",
      actions,
      (isActive ? !note.shared : note.status === "withdrawn") && note.reach === "project" && button("Share", "share", () => share(note)),
      note.shared && button("Unshare", null, () => unshare(note)),
      button("Forget", "forget", () => forget(note), "wary")),
    facts({
      Reason: note.reason && prose(note.reason),
      "Replaced by": note.superseded_by && itemLink(note.superseded_by),
      "Tied to": note.anchors.length || note.files.length ? tiedTo(note) : h("span.muted", "No code, so its freshness is not checked"),
      "In the vault": note.shared && pathLabel(note.shared),
      Tags: note.tags.map((tag) => h("a.badge", { href: linkTo("notes", { tag }) }, `#${tag}`)),
      Folder: note.folder,
      Branch: note.branch,
      Expires: note.expires && dateTime(note.expires),
      Confidence: `${Math.round(note.confidence * 100)}%`,
      Connections: h("a", { href: linkTo("graph", { around: note.id }) }, "Show in the graph"),
    }),
    h("h3", "Evidence"),
    h("ol.evidence", note.evidence.map(evidence)),
    note.earlier.length > 0 && [h("h3", "Earlier text"), h("ol.evidence", note.earlier.map(earlier).reverse())]);
}
