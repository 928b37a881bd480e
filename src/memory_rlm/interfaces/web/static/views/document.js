// A linked document, whose sections are changed in the source file.

import { send } from "../api.js";
import { dialog, field, toast } from "../dialogs.js";
import { h } from "../dom.js";
import { capital } from "../format.js";
import { button, closeLink, inSteps, meta, notice, pathLabel } from "../parts.js";

const STEP = 50;

function change(title, method, path, text, draft) {
  const input = h("textarea.mono", { name: "text", rows: 12, required: true, value: text });
  const diff = h("blockquote", { hidden: true, "aria-label": "What would change" });
  async function preview() {
    const shown = await send(method, `${path}?dry_run=true`, { text: input.value })
      .then((result) => result.diff.join("\n") || "Nothing would change.", (error) => capital(error.message));
    diff.replaceChildren(h("pre", shown));
    diff.hidden = false;
  }
  async function submit(typed) {
    const { written } = await send(method, path, typed);
    toast(written.length ? `Wrote ${written[0]}. Commit it to share it.` : "Nothing changed");
  }
  const content = [field("Text", input), h(".toolbar", button("Preview", null, preview)), diff];
  dialog({ title, draft: `${title} ${draft}`, content, action: "Save", submit });
}

const append = (id, name) => change(`Append to ${name}`, "POST", `/documents/${id}/append`, "", id);

function section({ id, headings, line, text }, source) {
  const name = headings.at(-1) ?? source.name;
  const edit = () => change(`Edit ${name}`, "PATCH", `/documents/${id}`, text.trimEnd(), id);
  return h("section", { key: id, "aria-label": name },
    h("pre", text.trimEnd()),
    h(".toolbar", button("Edit", null, edit), button("Append", null, () => append(id, name)), meta(`line ${line}`, id)));
}

/** The section that was found is always among those shown. */
export function documentCard(source, soughtId) {
  if (source.error) return [notice(source.error, "bad"), closeLink({ doc: null })];
  const at = source.sections.findIndex((each) => each.id === soughtId);
  const [sections, more] = inSteps(source.id, source.sections, Math.max(STEP, at + 1));
  return h("article.card.detail", { key: source.id, "aria-label": source.name },
    h("header", h(".marks", pathLabel(source.name), h("span.id", source.id)), closeLink({ doc: null })),
    source.notices.map((text) => notice(text)),
    sections.map((each) => section(each, source)),
    more,
    h(".toolbar", button("Append to the document", null, () => append(source.id, source.name))));
}
