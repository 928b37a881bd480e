// What the next session will get and why, and what the last one got.

import { get, orRefusal } from "../api.js";
import { h } from "../dom.js";
import { MOMENTS, capital, counted, number, sum } from "../format.js";
import { badge, button, card, choices, empty, heading, itemLink, meta, prose, when } from "../parts.js";
import { linkTo, linkWith, setParams } from "../router.js";
import { trouble } from "../shell.js";
import { actions } from "./briefing-actions.js";

const [STEP, MAX_INJECTIONS] = [20, 980];
const TABS = [["", "New session"], ["compact", "After compaction"], ["injected", "Last injected"]];
const FORMS = [["", "With reasons"], ["exact", "Exact text"]];
// Why a line without a score is there, by the start of its section's title.
const REASONS = {
  "Open:": "Unfinished work",
  "Lately:": "Where recent work left off",
  Changed: "From git",
  Project: "From the code; `briefing.map_chars` sets its size",
  Usual: "Builds and tests that passed, the most used first",
  Notes: "The highest scores first",
  Open: "Not yet completed",
};
// Where the rest of a section is, by the start of its title.
const LISTS = { Notes: "notes", Team: "notes", Open: "tasks", Other: "work" };

export function load({ tab, session, limit = STEP }) {
  const asked = tab === "injected" ? get("/injections", { session, limit: Number(limit) + 1 }) : get("/briefing", { source: tab, session });
  return asked.catch(orRefusal);
}

function why(item) {
  // A factor of 1 changes nothing.
  const factors = Object.entries(item.factors).filter(([, value]) => value !== 1).map(([name, value]) => `${name} ${value}`);
  return meta(
    item.left_out && badge(`Left out: ${item.left_out}`),
    item.score !== null && h("span", h("b", `Score ${item.score}`), factors.length > 0 && ` = ${factors.join(" × ")}`),
  );
}

/** Each `[n12]` or `[w40]` leads to its item. */
const linked = (text) => text.split(/\[([neuw]\d+)\]/).map((part, at) => (at % 2 ? itemLink(part) : prose(part)));

const line = (item, text) =>
  h("li.line", { key: item.subject?.id ?? item.text, class: item.left_out && "inactive", "data-item": true, tabindex: -1 },
    h("div", h("p.text", text), why(item)),
    actions(item),
    h("small", { title: "Characters" }, !item.left_out && number(item.chars)));

function section({ title, subject, items, left_out: leftOut }) {
  const more = leftOut - items.filter((item) => item.left_out).length;
  const work = subject?.id;
  const rest = work ? linkTo("work", { id: work }) : linkTo(LISTS[title.split(" ")[0]] ?? "search");
  return h("section.card", { key: work ?? title },
    h("header", h("h2.text", linked(title)), h(".tools.muted", h("span", prose(REASONS[title.split(" ")[0]] ?? "")), subject && actions({ subject }))),
    h("ul.lines", items.map((item) => line(item, linked(item.text)))),
    more > 0 && h("footer.muted", `${number(more)} more found no room. `, h("a", { href: rest }, "See them")));
}

function budget({ chars, budget: most, sections }) {
  const size = (part) => sum(part.items.filter((item) => !item.left_out).map((item) => item.chars));
  const share = (part) => h("i", { title: `${part.title}: ${counted(size(part), "character")}`, style: { width: `${(100 * size(part)) / most}%` } });
  const frame = { title: "Headings and frame", items: [{ chars: chars - sum(sections.map(size)) }] };
  return h(".budget",
    h("p", h("strong", number(chars)), h("span.muted", ` of ${number(most)} characters`)),
    h(".meter", [...sections.filter(size), frame].map(share)));
}

function preview(data, form, anyway) {
  const wrong = trouble({ live: null, capture: data.capture });
  const withheld = wrong?.isSilent && wrong;
  if (withheld && data.text && !anyway) {
    return empty("briefing", "No briefing is given", `${withheld.word}. `, h("a", { href: linkWith({ anyway: true }) }, "Show what it would say"));
  }
  if (!data.text) {
    return empty("briefing", "Nothing would be injected", "A briefing is made from earlier sessions, notes and open tasks. There are none to tell of yet.");
  }
  return [withheld && h("h2", "Not given: this is what a briefing would say"), budget(data), form ? h("pre.card.exact", data.text) : data.sections.map(section)];
}

function injected({ injections }, limit) {
  if (!injections.length) {
    return empty("briefing", "Nothing has been injected yet", "Each briefing and each recall is listed here, with its cost and what it left out.");
  }
  const gone = h("span.muted", "No longer in the memory");
  const entry = (item) =>
    line(item, item.ids.length ? [item.text === null ? gone.cloneNode(true) : prose(item.text), " ", itemLink(item.ids.at(-1))] : item.section);
  const receipt = (each) =>
    h("section.card", { key: `${each.time} ${each.moment}` },
      h("header", h("h2", MOMENTS[each.moment] ?? each.moment), meta(when(each.time), counted(each.chars, "character"))),
      h("ul.lines", each.items.map(entry)));
  const id = injections[0].session_id;
  return [
    h("p.muted", "Into session ", h("a.id", { href: linkTo("sessions", { id }) }, id.slice(0, 8)), ", the latest first. Each item is shown as it reads now."),
    injections.slice(-limit).map(receipt).reverse(),
    injections.length > limit && h(".pager", h("span.muted", `The latest ${limit}`),
      limit < MAX_INJECTIONS && button("Show earlier ones", null, () => setParams({ limit: limit + STEP }))),
  ];
}

export function draw(data, { tab = "", form = "", limit = STEP, anyway }) {
  const content = () => (tab === "injected" ? injected(data, Number(limit)) : preview(data, form, anyway));
  return [
    heading("Briefing", "What goes into a briefing, and why. Looking here injects nothing."),
    h(".toolbar.apart", choices("Moment", "tab", tab, TABS), data.text && choices("Form", "form", form, FORMS)),
    data.error ? empty("briefing", "There is no such briefing", `${capital(data.error)}.`) : content(),
  ];
}
