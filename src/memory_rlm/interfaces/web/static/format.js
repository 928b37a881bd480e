// Numbers, times and kinds in words.

const AGES = [["y", 31536000], ["mo", 2592000], ["d", 86400], ["h", 3600], ["min", 60]];

export const EVENT_NAMES = {
  request: "Prompt",
  explanation: "Reply",
  code_edit: "Edit",
  file_read: "Read",
  bash_cmd: "Command",
  error: "Failure",
  plan: "Plan",
  checkpoint: "Compaction",
  title: "Title",
};
export const KNOWLEDGE_KINDS = ["decision", "convention", "preference", "fix", "dead_end", "fact"];
export const NOTE_KINDS = [...KNOWLEDGE_KINDS, "task", "debt", "handoff"];
export const MOMENTS = {
  startup: "New session",
  resume: "Resumed session",
  clear: "After /clear",
  compact: "After compaction",
  prompt: "On a prompt",
  file: "On a file",
  failure: "On a failure",
  subagent: "For a subagent",
  selection: "From the editor",
};

export const number = (value) => (Number.isInteger(value) && value < 1000 ? `${value}` : value.toLocaleString("en"));
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const kindName = (kind) => EVENT_NAMES[kind] ?? capital(kind.replace("_", " "));
export const sum = (values) => values.reduce((total, value) => total + value, 0);

const formatter = (options) => {
  // Making the first one is slow, and must not hold up the request for a view's data.
  let format;
  return (time) => (format ??= new Intl.DateTimeFormat(undefined, options)).format(new Date(time));
};
export const dateTime = formatter({ dateStyle: "medium", timeStyle: "short" });
export const date = formatter({ dateStyle: "medium" });
export const day = formatter({ month: "short", day: "numeric" });
const weekday = formatter({ weekday: "long", year: "numeric", month: "long", day: "numeric" });
export const clock = formatter({ hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

export function dayName(time) {
  const midnight = (moment) => new Date(moment).setHours(0, 0, 0, 0);
  const daysAgo = Math.round((midnight(Date.now()) - midnight(time)) / 86400_000);
  return ["Today", "Yesterday"][daysAgo] ?? weekday(time);
}

export function span(seconds) {
  const [unit, size] = AGES.find(([, least]) => seconds >= least) ?? AGES.at(-1);
  return `${Math.max(Math.floor(seconds / size), 1)} ${unit}`;
}

export function age(time) {
  const seconds = (Date.now() - new Date(time)) / 1000;
  if (Math.abs(seconds) < 60) return "just now";
  return seconds > 0 ? `${span(seconds)} ago` : `in ${span(-seconds * 1.01)}`;
}
