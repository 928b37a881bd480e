// Forget an event or a session, after showing what else will go.

import { send } from "../api.js";
import { act, dialog, toast } from "../dialogs.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { iconButton, kindBadge, meta, notice } from "../parts.js";
import { linkTo, route, setParams } from "../router.js";

let isAsking = false;

/** For a dialog's `submit` that cannot be stopped: while it runs, nothing offers to cancel it. */
export const unstoppable = (submit) => async () => {
  const element = document.querySelector("dialog[open]");
  const footer = element.querySelector("footer");
  const progress = h("p.muted", { role: "status", tabindex: -1 }, "Forgetting… This cannot be stopped.");
  const holdOpen = (event) => event.key === "Escape" && (event.preventDefault(), event.stopPropagation());
  footer.hidden = true;
  footer.before(progress);
  progress.focus();
  addEventListener("keydown", holdOpen, true);
  try {
    await submit();
  } finally {
    removeEventListener("keydown", holdOpen, true);
    progress.remove();
    footer.hidden = false;
  }
};

function preview(plan, id) {
  const line = (item) => h("li", meta(kindBadge(item.kind), h("span.id", item.id)), h("p.text", item.text));
  const [own, others] = [true, false].map((isOwn) => plan.preview.filter((item) => (item.id === id) === isOwn));
  const unlisted = plan.events.length + plan.notes.length - plan.preview.length;
  return [
    own.map((item) => h("blockquote.text", item.text)),
    h("p", `This erases ${plan.amount} for good, from the backups too.`),
    others.length > 0 && [h("h3", "What goes with it"),
      h("ul.entries.doomed", { tabindex: 0, "aria-label": "What goes with it" }, others.map(line), unlisted > 0 && h("li.muted", `and ${counted(unlisted, "more event")}`))],
    plan.warnings.map((text) => notice(text)),
  ];
}

async function forget(path, name, id, leave) {
  if (isAsking) return;
  isAsking = true;
  await act(async () => {
    const plan = await send("DELETE", `${path}?dry_run=true`);
    const submit = unstoppable(async () => {
      const { amount, warnings } = await send("DELETE", path);
      toast(`Forgot ${amount}`);
      warnings.forEach((text) => toast(text, { tone: "warn" }));
      leave?.(plan);
    });
    dialog({ title: `Forget ${name}?`, content: preview(plan, id), action: "Forget", tone: "danger", submit });
  });
  isAsking = false;
}

/** `place` holds the settings that show this page without the event that the address names. */
export function forgetEvent(id, place) {
  function leave({ events }) {
    const { name, params } = route();
    if (place && events.includes(params.event)) setParams(place);
    // A work has the number of its first event.
    if (name === "work" && events.includes(params.id?.replace("w", "e"))) location.replace(linkTo("work"));
  }
  return forget(`/events/${id}`, id, id, leave);
}

export function forgetSession({ id, title }) {
  function leave() {
    const { params } = route();
    if (params.id || params.event) location.replace(linkTo("sessions"));
  }
  return forget(`/sessions/${encodeURIComponent(id)}`, title ? `the session “${title}”` : `session ${id.slice(0, 8)}`, id, leave);
}

export const forgetButton = (id, place) => iconButton(`Forget ${id}`, "forget", () => forgetEvent(id, place));
