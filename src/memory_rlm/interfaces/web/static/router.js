// The address holds the view and all its settings, so that any page can be reloaded or linked.

import { queryOf } from "./api.js";

export function route() {
  const [, name, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  return { name: name || "work", params: Object.fromEntries(new URLSearchParams(query)) };
}

export const linkTo = (name, params = {}) => `#/${name}${queryOf(params)}`;

/** The present view with some settings changed. */
export const linkWith = (changes) => linkTo(route().name, { ...route().params, ...changes });

/** The same, at once and without a new entry in the history. */
export function setParams(changes) {
  history.replaceState(history.state, "", linkWith(changes));
  dispatchEvent(new Event("hashchange"));
}

/** Load the view's data again. */
export const refresh = () => dispatchEvent(new Event("refresh"));

/** Draw the view again from the data that it has. */
export const redraw = () => dispatchEvent(new Event("redraw"));

/** Where an id of a note or an event is shown. */
export function linkToItem(id) {
  if (/^w\d+$/.test(id)) return linkTo("work", { id });
  if (/^[nu]\d+$/.test(id)) return linkTo("notes", { id });
  return /^e\d+$/.test(id) ? linkTo("sessions", { event: id }) : null;
}
