// Small pieces that several views use.

import { h } from "./dom.js";
import { age, capital, dateTime, kindName } from "./format.js";
import { icon } from "./icons.js";
import { linkToItem, linkWith, redraw, route, setParams } from "./router.js";

const TYPING_PAUSE_MS = 120;
const unfolded = new Set();
const lengths = new Map();
let typing;
// Drawing leaves the field that is in use alone, so Back and Forward must set it themselves.
addEventListener("popstate", () => {
  clearTimeout(typing);
  const field = document.activeElement;
  if (field.matches("input[data-key]")) field.value = route().params[field.dataset.key] ?? "";
});

export const heading = (title, about, ...tools) =>
  h("header.heading", h("div", h("h1", title), about && h("p.muted", about)), h(".tools", tools));

export const card = (title, aside, ...content) =>
  h("section.card", { key: title }, h("header", h("h2", title), aside), content);

export const empty = (picture, title, ...advice) =>
  h(".empty", { key: "empty" }, icon(picture), h("h2", title), h("p", advice));

export const notice = (text, tone = "warn") =>
  h("p.notice", { class: tone }, icon("error"), h("span", prose(capital(text))));

export const when = (time) => h("time", { datetime: time, title: dateTime(time) }, age(time));
export const badge = (text, tone) => h("span.badge", { class: tone }, text);
export const kindBadge = (kind) => h("span.kind", { "data-kind": kind }, kindName(kind));
export const itemLink = (id) => h("a.id", { href: linkToItem(id) }, id);
export const meta = (...facts) => h(".meta", facts.flat().filter(Boolean).map((f) => h("span", f)));

export const button = (label, picture, onclick, tone) =>
  h("button.button", { type: "button", class: tone, onclick }, picture && icon(picture), label);

export const iconButton = (label, picture, onclick) =>
  h("button.button.square", { type: "button", title: label, "aria-label": label, onclick }, icon(picture));

/** Closes a side panel, by these changes to the address. */
export const closeLink = (changes) => h("a.button.square", { href: linkWith(changes), "aria-label": "Close" }, icon("close"));

/** Text as it was written, but with `code` set apart. */
export const prose = (text) =>
  text.split(/(?<!`)`([^`\n]+)`(?!`)/).map((part, at) => (at % 2 ? h("code", part) : part));

/** A path whose folder gives way before its name does. */
export function pathLabel(path) {
  const cut = path.lastIndexOf("/") + 1;
  return h("span.path", { title: path }, h("span", path.slice(0, cut)), h("b", path.slice(cut)));
}

export function facts(pairs) {
  const given = Object.entries(pairs).filter(([, value]) => value && value.length !== 0);
  return h("dl.facts", given.map(([name, value]) => [h("dt", name), h("dd", value)]));
}

/** Links that set one setting of the address. `options` holds pairs of a value and its label. */
export function choices(label, name, chosen, options, reset = {}) {
  const link = ([value, text]) =>
    h("a", { href: linkWith({ ...reset, [name]: value }), "aria-current": value === chosen }, text);
  return h("nav.choices", { "aria-label": label }, options.map(link));
}

export function select(label, name, chosen, options) {
  const onchange = (event) => setParams({ [name]: event.target.value, page: null });
  // A link may ask for a value that the list does not offer.
  const all = options.some(([value]) => value === chosen) ? options : [...options, [chosen, chosen]];
  const entries = all.map(([value, text]) => h("option", { value, key: value }, text));
  return h("select", { "aria-label": label, key: name, value: chosen, onchange }, entries);
}

/** An input that writes to the address as it is typed in. */
export function liveInput(label, name, value = "", more = {}) {
  function oninput({ target }) {
    clearTimeout(typing);
    typing = setTimeout(() => setParams({ [name]: target.value, page: null }), TYPING_PAUSE_MS);
  }
  const plain = { type: "search", autocomplete: "off", spellcheck: "false" };
  return h("input", { ...plain, "aria-label": label, placeholder: label, key: name, value, oninput, ...more });
}

/** The first of `lines`, and a button for the rest. What was opened stays open. */
export function folded(key, lines, most, draw) {
  if (lines.length <= most + 2) return draw(lines);
  const open = unfolded.has(key);
  const onclick = () => (open ? unfolded.delete(key) : unfolded.add(key), redraw());
  const label = open ? "Show less" : `Show all ${lines.length} lines`;
  const toggle = h("button.more", { onclick, "aria-expanded": open }, label);
  return [draw(open ? lines : lines.slice(0, most)), toggle];
}

/** The first `step` of `items`, and a button that adds as many again. What was added stays. */
export function inSteps(key, items, step) {
  const most = lengths.get(key) ?? step;
  const onclick = () => (lengths.set(key, most + step), redraw());
  const label = `Show ${Math.min(step, items.length - most)} more${items.length - most > step ? ` of ${items.length - most}` : ""}`;
  return [items.slice(0, most), items.length > most && h("button.more", { onclick, "data-item": true }, label)];
}

export function pager(page, pages, [before, after], reset = {}) {
  const link = (to, text) =>
    h("a.button", { key: text, href: to >= 1 && to <= pages && to !== page && linkWith({ ...reset, page: to }) }, text);
  const place = h("span.muted", `Page ${page} of ${pages}`);
  const links = [link(1, "First"), link(page - 1, before), place, link(page + 1, after), link(pages, "Last")];
  return (pages > 1 || page > 1) && h("nav.pager", { "aria-label": "Pages" }, links);
}
