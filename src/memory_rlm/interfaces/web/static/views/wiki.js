// The wiki as it was last written. The server has parsed its Markdown into tags and text.

import { get } from "../api.js";
import { h } from "../dom.js";
import { badge, empty, heading, notice, prose } from "../parts.js";
import { linkTo, linkToItem } from "../router.js";

const KEPT = ["p", "ul", "ol", "li", "blockquote", "strong", "em", "code", "pre", "table", "thead", "tbody", "tr", "th", "td"];
// The view has the only h1.
const HEADINGS = { h1: "h2", h2: "h3", h3: "h4", h4: "h5", h5: "h6", h6: "h6" };

export const load = ({ page }) => get("/wiki", { page });

function element(node) {
  if (typeof node === "string") return node;
  const children = node.children.map(element);
  if (node.page) return h("a", { href: linkTo("wiki", { page: node.page }) }, children);
  if (node.tag === "code" && /^[nw]\d+$/.test(children[0])) return h("a.id", { href: linkToItem(children[0]) }, children);
  const tag = KEPT.includes(node.tag) ? node.tag : HEADINGS[node.tag];
  return tag ? h(tag, children) : children;
}

export function draw({ folder, pages, page }) {
  if (!page) {
    return [heading("Wiki"), empty("wiki", "No wiki is written yet",
      prose("`memory-rlm wiki` writes what a new teammate should read into `docs/wiki`."))];
  }
  const link = ({ name, title, edited, proposal }) =>
    h("a", { key: name, href: linkTo("wiki", { page: name }), "aria-current": name === page.name && "page", "data-item": true },
      title, " ", proposal && badge("Proposed", "accent"), edited && badge("Edited", "warn"));
  return [
    heading("Wiki", prose(`As written in \`${folder}\`. \`memory-rlm wiki\` brings it up to date.`)),
    h(".wiki",
      h("article.card", { key: page.name },
        page.proposal && notice(`This is a proposal. To accept it, move \`${page.name}\` over its page.`, "accent"),
        page.content.map(element)),
      h("nav", { "aria-label": "Wiki pages" }, pages.map(link))),
  ];
}
