// The knowledge graph, with an inspector.

import { get, orRefusal } from "../api.js";
import { h } from "../dom.js";
import { capital, counted, kindName, number } from "../format.js";
import { badge, button, closeLink, empty, facts, heading, iconButton, inSteps, kindBadge, meta, notice, pathLabel, prose, when } from "../parts.js";
import { linkTo, linkToItem, linkWith, redraw, setParams } from "../router.js";
import { ZOOMS, fit, loadLibrary, onCanvasKey, shortLabel, show, zoom } from "./graph-drawing.js";

const KINDS = ["note", "entity", "document", "file", "symbol", "session", "commit"];
const [NODES, MAX_NODES, PER_GROUP] = [60, 300, 8];
// The groups of connections that are shown whole.
const opened = new Set();

export async function load({ around, hide = "", node = around, limit = NODES }) {
  const kind = hide && KINDS.filter((each) => !hide.split(",").includes(each)).join();
  const asked = get("/graph", { around, kind, limit, inspect: node !== "none" && node });
  const [picture] = await Promise.all([asked.catch(orRefusal), loadLibrary()]);
  return { picture, chosen: picture.inspected };
}

function legend(nodes, hide) {
  const hidden = hide ? hide.split(",") : [];
  const present = KINDS.filter((kind) => hidden.includes(kind) || nodes.some((node) => node.kind === kind));
  return present.map((kind) => {
    const isShown = !hidden.includes(kind);
    const onclick = () => setParams({ hide: (isShown ? [...hidden, kind] : hidden.filter((each) => each !== kind)).join() });
    const count = nodes.filter((node) => node.kind === kind).length;
    return h("button.button.toggle", { key: kind, onclick, "aria-pressed": isShown }, kindBadge(kind), isShown && h("small", count));
  });
}

const nodeLink = (node, relation) =>
  h("li", { key: node.id },
    h("a", { href: linkWith({ node: node.id }), title: node.label, "data-item": true, "data-kind": node.kind },
      h("span", shortLabel(node, 80)), relation && h("small", relation)));

function relation(edge, node) {
  const arrow = ["edited_with", "related"].includes(edge.relation) ? "↔" : edge.source === node.id ? "→" : "←";
  return `${arrow} ${edge.relation.replace("_", " ")}`;
}

function group(node, kind, others) {
  const key = `${node.id} ${kind}`;
  const isOpen = opened.has(key);
  const onclick = () => (isOpen ? opened.delete(key) : opened.add(key), redraw());
  const link = (other) => nodeLink(other, other.edges.map((edge) => relation(edge, node)).join(" "));
  return h("section", { key: kind, "aria-label": kindName(kind) },
    h("h4", kindBadge(kind), h("small", number(others.length))),
    h("ul.nodes", (isOpen ? others : others.slice(0, PER_GROUP)).map(link)),
    others.length > PER_GROUP && h("button.more", { onclick, "aria-expanded": isOpen, "data-item": true }, isOpen ? "Show fewer" : `Show all ${number(others.length)}`));
}

function suggestions({ suggestions: nodes, ambiguous }, name) {
  const row = (node) =>
    h("a.row", { key: node.id, href: linkWith({ around: node.id, node: null }), "data-item": true },
      h("span.text", node.label), meta(kindBadge(node.kind), node.type, node.kind === "symbol" && pathLabel(node.id.slice("symbol:".length).split("#")[0])));
  const [shown, more] = inSteps(`suggestions ${name}`, nodes, 30);
  const title = ambiguous ? `“${name}” fits ${counted(nodes.length, "node")}. Which one?` : `Nothing is called “${name}”. The closest:`;
  return h("section.stack.close", { "aria-label": "Suggestions" }, h("h2.text", title), h(".card.rows", shown.map(row)), more);
}

function inspector({ node, text, facts: known, connections }) {
  const page = node.kind === "session" ? linkTo("sessions", { id: node.id.replace("session:", "") }) : linkToItem(node.id);
  return [
    h("header", meta(kindBadge(node.kind), node.type && kindName(node.type), node.time && when(node.time * 1000), node.status && badge(capital(node.status), "warn")),
      closeLink({ node: "none" })),
    node.kind !== "note" && h("h2.text", node.label),
    (node.kind === "note" || text !== node.label) && text && h("p.text", { class: node.kind === "symbol" && "mono" }, prose(node.kind === "session" ? text.replaceAll(" | ", "\n\n") : text)),
    facts(Object.fromEntries(Object.entries(known).map(([name, value]) => [capital(name), value]))),
    h(".toolbar",
      h("a.button", { href: linkWith({ around: node.id, node: null }) }, "Centre on it"),
      page && h("a.button", { href: page }, `Open ${node.kind}`)),
    h("h3", counted(Object.values(connections).flat().length, "connection")),
    KINDS.filter((kind) => connections[kind]).map((kind) => group(node, kind, connections[kind])),
  ];
}

function finder() {
  function onsubmit(event) {
    event.preventDefault();
    location.hash = linkWith({ around: event.target.elements.name.value.trim(), node: null });
  }
  const label = "Go to a file, symbol or note id";
  return h("form", { onsubmit, "data-own": true }, h("input", { name: "name", type: "search", placeholder: label, "aria-label": label, autocomplete: "off" }));
}

export function draw({ picture, chosen }, { around, hide, limit = NODES }) {
  const { nodes = [], left_out: leftOut, error } = picture;
  if (picture.suggestions?.length) return [heading("Graph", null, finder()), suggestions(picture, around)];
  if (!nodes.length && !around && !hide && !error) {
    return [heading("Graph"), empty("graph", "The graph is empty", "It joins notes, files, symbols, sessions and commits as they are recorded.")];
  }
  const count = leftOut ? `${number(nodes.length)} of ${counted(nodes.length + leftOut, "node")}` : counted(nodes.length, "node");
  const label = "The graph. Arrow keys pan, plus and minus zoom. The list beside it holds the same nodes.";
  return [
    heading("Graph", null, finder()),
    h(".toolbar", legend(nodes, hide), leftOut > 0 && h("span.muted", `${number(leftOut)} not drawn`),
      leftOut > 0 && limit < MAX_NODES && button("Draw more", "plus", () => setParams({ limit: Number(limit) + NODES })), around && button("Show the whole graph", "close", () => (location.hash = linkTo("graph", { hide })))),
    error && notice(error, "bad"),
    h(".stage", { key: "stage" },
      h(".card.canvas",
        h("div", { id: "graph", key: "graph", "data-own": true, tabindex: 0, role: "img", "aria-label": label, onkeydown: onCanvasKey }),
        h(".zoom", iconButton("Zoom in", "plus", () => zoom(ZOOMS["+"])), iconButton("Zoom out", "minus", () => zoom(ZOOMS["-"])), iconButton("Fit", "fit", fit))),
      h("aside.card.detail", { "aria-label": "Inspector", key: chosen?.node?.id },
        chosen?.node ? inspector(chosen) : [h("h2", count), h("p.muted", "Choose a node to see what it is tied to."), h("ul.nodes", nodes.map((node) => nodeLink(node)))])),
  ];
}

export function drawn({ picture, chosen }, { around, hide, limit }) {
  const container = document.getElementById("graph");
  const { nodes = [], edges = [] } = picture;
  if (container) show(container, { nodes, edges, chosenId: chosen?.node?.id, scope: `${around} ${hide} ${limit}` });
}
