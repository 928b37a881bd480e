// The picture of the graph, by Cytoscape.js. An update leaves nodes, pan and zoom where they are.

import { h } from "../dom.js";
import { linkWith } from "../router.js";
import { positionsOf } from "./graph-layout.js";

// A shape as well as a colour, for those who cannot tell the colours apart.
const SHAPES = { note: "ellipse", entity: "hexagon", document: "tag", file: "round-rectangle", symbol: "triangle", session: "diamond", commit: "pentagon" };
const PANS = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };
export const ZOOMS = { "+": 1.3, "=": 1.3, "-": 1 / 1.3 };
const [MARGIN_X, MARGIN_Y, MOST_FITTED_ZOOM, FONT_SIZE] = [64, 40, 1.6, 11];
const [LABEL_MARGIN, NODE_ROOM] = [3, 15];
const [BUTTONS_WIDTH, BUTTONS_HEIGHT] = [112, 48];
const SIDES = [[0, 1, "center", "bottom"], [0, -1, "center", "top"], [1, 0, "right", "center"], [-1, 0, "left", "center"]];
const ruler = document.createElement("canvas").getContext("2d");
let cytoscape, cy, drawnScope, drawnTheme, labelling;

/** Not imported above, so that it loads while the server works. */
export async function loadLibrary() {
  cytoscape = (await import("../vendor/cytoscape.js")).default;
}

export function shortLabel({ kind, label }, most) {
  const text = kind === "file" ? label.split("/").slice(most > 40 ? -2 : -1).join("/") : label.replaceAll("`", "");
  return text.length > most ? `${text.slice(0, most - 1).trimEnd()}…` : text;
}

/** A canvas cannot use the page's variables, so they are read off an element. */
function colour(variable, kind) {
  const probe = document.body.appendChild(h("i", { "data-kind": kind, style: { color: `var(${variable})` } }));
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

function styles() {
  const [text, muted, line, surface, accent] = ["--text", "--muted", "--line-strong", "--surface", "--accent"].map((name) => colour(name));
  const font = { "font-family": getComputedStyle(document.body).fontFamily, "text-outline-color": surface };
  const rules = {
    node: { ...font, color: text },
    "node.named": { label: "data(label)", "z-index": 1 },
    edge: { "line-color": line, "curve-style": "straight" },
    "node[?status]": { "background-opacity": 0.7, color: muted },
    "edge.far": { opacity: 0.3 },
    "node.far": { "background-opacity": 0.3, color: muted },
    "edge.near": { "line-color": accent, opacity: 0.7 },
    "node.chosen": { "underlay-color": accent, "underlay-opacity": 0.25, "underlay-padding": 7, "underlay-shape": "ellipse" },
  };
  for (const [kind, shape] of Object.entries(SHAPES)) {
    rules[`node[kind = "${kind}"]`] = { shape, "background-color": colour("--kind", kind) };
  }
  return Object.entries(rules).map(([selector, style]) => ({ selector, style }));
}

const overlap = (a, b) => a.x1 < b.x2 && b.x1 < a.x2 && a.y1 < b.y2 && b.y1 < a.y2;
const boxAt = (x, y, width, height) => ({ x1: x - width / 2, x2: x + width / 2, y1: y - height / 2, y2: y + height / 2 });

/** The places for a node's label, the best first. Their boxes have a margin. */
function placesFor(node) {
  const { x, y } = node.renderedPosition();
  const [width, height] = [ruler.measureText(node.data("label")).width + 2 * LABEL_MARGIN, FONT_SIZE + 2 * LABEL_MARGIN];
  const radius = node.data("size") / 2;
  return SIDES.map(([across, down, halign, valign]) => ({
    box: boxAt(x + across * (radius + width / 2), y + down * (radius + height / 2), width, height),
    across, down, halign, valign,
  }));
}

/** As on a map, nodes and labels keep their size at any zoom, and a label is shown where it has room. */
function label() {
  cancelAnimationFrame(labelling);
  const unit = 1 / cy.zoom();
  ruler.font = `${FONT_SIZE}px ${getComputedStyle(document.body).fontFamily}`;
  const rank = (node) => 1000 * node.hasClass("chosen") + 100 * node.hasClass("near") + node.data("size");
  const nodes = cy.nodes().toArray().sort((a, b) => rank(b) - rank(a));
  const dots = nodes.map((node) => boxAt(node.renderedPosition("x"), node.renderedPosition("y"), 0.7 * node.data("size"), 0.7 * node.data("size")));
  const isInside = ({ x1, x2, y1, y2 }) => x1 >= 0 && y1 >= 0 && x2 <= cy.width() && y2 <= cy.height();
  // The zoom buttons lie over this corner.
  const written = [{ x1: cy.width() - BUTTONS_WIDTH, x2: cy.width(), y1: cy.height() - BUTTONS_HEIGHT, y2: cy.height() }];
  cy.batch(() => {
    cy.edges().style({ width: unit });
    for (const node of nodes) {
      const free = placesFor(node).filter(({ box }) => isInside(box) && !written.some((other) => overlap(box, other)));
      // Only the chosen node's name may cover other nodes, and no name may cover another.
      const place = free.find(({ box }) => !dots.some((dot) => overlap(box, dot))) ?? (node.hasClass("chosen") && free[0]);
      const size = node.data("size") * unit;
      node.toggleClass("named", Boolean(place));
      node.style({ width: size, height: size });
      if (!place) continue;
      written.push(place.box);
      node.style({
        "font-size": FONT_SIZE * unit, "text-outline-width": 2 * unit, "text-halign": place.halign, "text-valign": place.valign,
        "text-margin-x": place.across * LABEL_MARGIN * unit, "text-margin-y": place.down * LABEL_MARGIN * unit,
      });
    }
  });
}

function labelSoon() {
  cancelAnimationFrame(labelling);
  labelling = requestAnimationFrame(label);
}

/** From the positions alone: asking Cytoscape would make it style and measure every node. */
function extent() {
  const [xs, ys] = ["x", "y"].map((axis) => cy.nodes().map((node) => node.position(axis)));
  const [x1, y1] = [Math.min(...xs) - NODE_ROOM, Math.min(...ys) - NODE_ROOM];
  return { x1, y1, w: Math.max(...xs) + NODE_ROOM - x1, h: Math.max(...ys) + NODE_ROOM - y1 };
}

export function fit() {
  if (cy.nodes().empty()) return;
  const { x1, y1, w, h: height } = extent();
  const level = Math.min((cy.width() - 2 * MARGIN_X) / w, (cy.height() - 2 * MARGIN_Y) / height, MOST_FITTED_ZOOM);
  cy.viewport({ zoom: level, pan: { x: cy.width() / 2 - level * (x1 + w / 2), y: cy.height() / 2 - level * (y1 + height / 2) } });
}

export const zoom = (factor) =>
  cy.zoom({ level: cy.zoom() * factor, renderedPosition: { x: cy.width() / 2, y: cy.height() / 2 } });

export function onCanvasKey(event) {
  const [pan, factor] = [PANS[event.key], ZOOMS[event.key]];
  if (event.ctrlKey || event.metaKey || event.altKey || !(pan || factor)) return;
  event.preventDefault();
  if (pan) cy.panBy({ x: pan[0], y: pan[1] });
  else zoom(factor);
}

function begin(container) {
  cy?.destroy();
  cy = cytoscape({ container, minZoom: 0.1, maxZoom: 6, autounselectify: true, boxSelectionEnabled: false });
  drawnScope = drawnTheme = null;
  let width = cy.width();
  cy.on("viewport drag resize", labelSoon);
  cy.on("resize", () => {
    if (cy.width() && cy.width() !== width) fit();
    width = cy.width();
  });
  cy.on("tap", ({ target }) => (location.hash = linkWith({ node: target !== cy && target.isNode() ? target.id() : "none" })));
  cy.on("dbltap", "node", ({ target }) => (location.hash = linkWith({ around: target.id(), node: null })));
  cy.on("mouseover mouseout", "node", ({ type, target }) => {
    container.title = type === "mouseover" ? target.data("title") : "";
    container.classList.toggle("pointing", type === "mouseover");
  });
}

function arrange(edges) {
  if (cy.nodes().empty()) return;
  const places = positionsOf(cy.nodes().map((node) => node.id()), edges);
  cy.nodes().positions((node) => ({ x: places.get(node.id()).x, y: places.get(node.id()).y }));
  // Stretched to the shape of the canvas, which gives the labels more room.
  const { w, h: height } = extent();
  const stretch = Math.min(Math.max((cy.width() - 2 * MARGIN_X) / (cy.height() - 2 * MARGIN_Y) / (w / height), 0.5), 2.5);
  cy.nodes().positions((node) => ({ x: node.position("x") * stretch, y: node.position("y") }));
  fit();
}

function placeBesideNeighbours(added) {
  const { x2, y1 } = cy.nodes().difference(added).boundingBox();
  added.forEach((node, at) => {
    const anchor = node.neighborhood("node").difference(added)[0]?.position();
    const angle = 2.4 * (at + cy.nodes().length);
    node.position(anchor ? { x: anchor.x + 70 * Math.cos(angle), y: anchor.y + 70 * Math.sin(angle) } : { x: x2, y: y1 + 45 * at });
  });
}

/** The picture is arranged anew only for another `scope`, or if most of it is new. */
export function show(container, picture) {
  if (cy?.container() !== container) begin(container);
  const theme = colour("--surface");
  if (theme !== drawnTheme) cy.style(styles());
  drawnTheme = theme;
  // In one batch, each element is styled once.
  cy.batch(() => fill(picture));
}

function fill({ nodes, edges, chosenId, scope }) {
  const degree = (id) => edges.filter((edge) => edge.source === id || edge.target === id).length;
  const wanted = new Map([
    ...nodes.map((node) => ({ id: node.id, kind: node.kind, status: node.status, title: node.label, label: shortLabel(node, 22), size: Math.min(7 + 3 * Math.sqrt(degree(node.id)), 22) })),
    ...edges.map(({ source, relation, target }) => ({ id: JSON.stringify([source, relation, target]), source, target })),
  ].map((data) => [data.id, data]));
  cy.elements().filter((element) => !wanted.has(element.id())).remove();
  cy.nodes().forEach((node) => void node.data(wanted.get(node.id())));
  const added = cy.add([...wanted.values()].filter(({ id }) => !cy.hasElementWithId(id)).map((data) => ({ data }))).nodes();
  if (scope !== drawnScope || added.length > nodes.length / 2) arrange(edges);
  else placeBesideNeighbours(added);
  drawnScope = scope;

  cy.elements().removeClass("chosen near far");
  const chosen = cy.getElementById(chosenId ?? "").addClass("chosen");
  if (chosen.nonempty()) cy.elements().difference(chosen.closedNeighborhood().addClass("near")).addClass("far");
  label();
}
