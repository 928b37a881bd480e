// Load and draw the view that the address names, and keep it current.
// A view exports `load(params)` and `draw(data, params)`, and may export `drawn(data, params)`
// and `keys(data, params)`, which maps a key to its action.

import { get, missedNothing, watchChanges } from "./api.js";
import { undoLast } from "./dialogs.js";
import { h, patch } from "./dom.js";
import { capital, dateTime } from "./format.js";
import { empty, prose } from "./parts.js";
import { keepingPlace } from "./place.js";
import { route } from "./router.js";
import { VIEWS, drawSidebar, onKey } from "./shell.js";

const LEAST_PAUSE_MS = 700;
const CLOCK_MS = 30_000;
// A change of one of these settings is another page, which starts at its top.
const PLACES = { sessions: ["id", "event", "page", "type"], notes: ["page", "tab", "group"] };
const main = document.getElementById("view");
const modules = new Map();
let current = null;
let latest = 0;

function failure(error) {
  if (error.status === 401) {
    return empty("lock", "This page needs its token",
      prose("Open the address that `memory-rlm ui` printed. It is a new one at each start."));
  }
  if (error.status === 0) {
    return empty("error", "The server has stopped", prose("Run `memory-rlm ui` to start it again."));
  }
  const title = error.status === 404 ? "Not found" : "This view cannot be shown";
  return empty("error", title, prose(capital(error.message)));
}

function paint() {
  const { name, view, data, params, error } = current;
  const content = error ? failure(error) : view.draw(data, params);
  patch(main, h(".view", { key: error ? "failure" : name, "data-view": name }, content));
  if (!error) view.drawn?.(data, params);
}

const draw = () => current && keepingPlace(paint);

const placeOf = ({ name, params }) => JSON.stringify([name, (PLACES[name] ?? ["id", "page"]).map((setting) => params[setting])]);

/** None while another page is on its way, since they would act on the one that has been left. */
function keysOfView() {
  const isCurrent = current?.place === placeOf(route()) && !current.error;
  return isCurrent && current.view.keys?.(current.data, current.params);
}

/** The view's own keys come first. One that is held down acts once, unless it only moves. */
function onViewKey(event) {
  const { key, target } = event;
  const isTaken = event.ctrlKey || event.metaKey || event.altKey || event.isComposing
    || target.matches("input, textarea, select") || document.querySelector("dialog[open]");
  const action = !isTaken && { z: undoLast, ...keysOfView() }[key];
  if (!action) return onKey(event);
  event.preventDefault();
  if (!event.repeat || ["j", "k"].includes(key)) action();
}

async function moduleOf(name) {
  if (!VIEWS.includes(name)) throw Object.assign(new Error("there is no such page"), { status: 404 });
  modules.set(name, await import(`./views/${name}.js`).catch(() => Promise.reject({ status: 0 })));
  return modules.get(name);
}

async function load(isUpdate) {
  const { name, params } = route();
  const ticket = ++latest;
  const place = placeOf({ name, params });
  const next = { name, params, place };
  if (!isUpdate) main.setAttribute("aria-busy", "true");
  // Later in this turn, so that the request for the data leaves first.
  queueMicrotask(drawSidebar);
  try {
    next.view = modules.get(name) ?? (await moduleOf(name));
    next.data = await next.view.load(params);
  } catch (error) {
    next.error = error;
  }
  if (ticket !== latest) return;
  main.removeAttribute("aria-busy");
  // What is on the page is worth more than the news that the server is busy or gone.
  if (isUpdate && current?.place === place && [0, 503].includes(next.error?.status)) return;
  const change = { isLoaded: true, isNewView: current?.name !== name, isNewPage: current?.place !== place };
  current = next;
  keepingPlace(paint, change);
  dispatchEvent(new Event("loaded"));
}

const rest = (pause) => new Promise((resolve) => setTimeout(resolve, pause));
let loading = Promise.resolve();
const show = (isUpdate) => (loading = load(isUpdate));

// However fast events arrive, one update runs at a time, and rests as long as it took.
let [isStale, isUpdating] = [false, false];
async function update() {
  isStale = true;
  if (isUpdating) return;
  isUpdating = true;
  while (isStale) {
    await loading.catch(reportError);
    isStale = false;
    const began = performance.now();
    get("/project").then(drawSidebar, () => {});
    await show(Boolean(current)).catch(reportError);
    await rest(Math.max(LEAST_PAUSE_MS, performance.now() - began));
  }
  isUpdating = false;
}

// Before anything is drawn, since the first paint would hold it up. A failure shows in `load`.
await moduleOf(route().name).catch(() => {});
addEventListener("hashchange", () => show(false));
addEventListener("refresh", () => show(true));
addEventListener("redraw", draw);
addEventListener("keydown", onViewKey);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
setInterval(draw, CLOCK_MS);
// The first load does not wait for the stream. If a change fell between the two, it is repeated.
const first = Promise.allSettled([show(false), get("/project").then(drawSidebar)]);
watchChanges(() => first.then(() => missedNothing() || update()), (live) => drawSidebar({ live }));
// The browser is slow with its first date, so it does one while the server works.
if (route().name !== "graph") setTimeout(dateTime, 0, 0);
