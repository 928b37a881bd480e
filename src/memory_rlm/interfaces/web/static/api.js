// Calls to the JSON API, and the token that they carry.

const RETRY_MS = 2000;
// The states of the memory that the answers and the stream have named, until `missedNothing` is asked.
let states = new Set();

/** True at most once: if every answer so far is of the state in which the stream began. */
export function missedNothing() {
  const isSame = states?.size === 1 && !states.has(null);
  states = null;
  return isSame;
}

/** The browser's storage may be turned off; then a setting lasts until the page is reloaded. */
export function stored(name, value) {
  try {
    if (value !== undefined) localStorage.setItem(name, value);
    return localStorage.getItem(name);
  } catch {
    return null;
  }
}

// Not a cookie: those are sent to every port of this machine.
const tokenGiven = new URLSearchParams(location.search).get("token");
if (tokenGiven) history.replaceState(null, "", location.pathname + location.hash);
let token = tokenGiven || stored("token");

/** The tabs share a token only once the server has taken it, so an old address locks none out. */
async function authorized(path, options) {
  let response;
  for (const candidate of new Set([token, stored("token") ?? token])) {
    response = await fetch(`/api${path}`, { ...options, headers: { Authorization: `Bearer ${encodeURI(candidate ?? "")}` } });
    if (response.ok && stored("token") !== candidate) stored("token", candidate);
    if (response.ok) token = candidate;
    if (response.status !== 401) break;
  }
  return response;
}

export function queryOf(params) {
  const given = Object.entries(params).filter(([, value]) => value || value === 0);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

async function call(path, options) {
  let response;
  try {
    response = await authorized(path, options);
  } catch (error) {
    states = null;
    if (error.name === "AbortError") throw error;
    throw Object.assign(new Error("the server does not answer"), { status: 0 });
  }
  states?.add(response.headers.get("Memory-State"));
  if (response.ok) return response.json();
  const isJson = response.headers.get("content-type") === "application/json";
  const { error: message, ...more } = isJson ? await response.json() : { error: await response.text() };
  throw Object.assign(new Error(message), { status: response.status, more });
}

export const get = (path, params = {}) => call(path + queryOf(params));
export const send = (method, path, body) => call(path, { method, body: JSON.stringify(body) });

/** For a part of a view whose refusal must not take the rest of the view with it. */
export function orRefusal(error) {
  if (error.status === 400 || error.status === 404) return { ...error.more, error: error.message };
  throw error;
}

async function listen(signal, onEvent) {
  const response = await authorized("/changes", { signal });
  if (!response.ok) return response.status;
  states?.add(response.headers.get("Memory-State"));
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let part; !(part = await reader.read()).done; ) {
    if (part.value.includes("change")) states = null;
    onEvent();
  }
}

/**
 * Calls `onChange` once the stream is open, and then at each change.
 * `onState` is told "live", "offline", or "locked" if the server refuses the token.
 * A hidden tab lets go of its stream, since a browser allows only six to one server.
 */
export function watchChanges(onChange, onState) {
  let watching;
  async function follow() {
    watching?.abort();
    if (document.hidden) return;
    const { signal } = (watching = new AbortController());
    while (!signal.aborted) {
      const status = await listen(signal, () => (onState("live"), onChange())).catch(() => {});
      if (!signal.aborted) onState(status === 401 ? "locked" : "offline");
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
  document.addEventListener("visibilitychange", follow);
  follow();
}
