// Build elements, and bring a page up to date without replacing what has not changed.
// A string is only ever made into a text node or an attribute's value, never parsed.

const HANDLERS = ["onclick", "oninput", "onchange", "onsubmit", "onkeydown"];

/** `h("a.link", { href }, "text")`. Children may be nested lists; null, false and "" are skipped. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  const given = children[0]?.constructor === Object ? children.shift() : {};
  const { class: more, style = {}, value, key, ...attributes } = given;
  if (classes.length || more) element.className = [...classes, more].filter(Boolean).join(" ");
  if (key !== undefined) element.dataset.key = key;
  for (const [name, setting] of Object.entries(style)) element.style.setProperty(name, setting);
  for (const [name, setting] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) element[name] = setting;
    else if (setting === null || setting === undefined) continue;
    else if (name.startsWith("aria-")) element.setAttribute(name, setting);
    else if (setting !== false) element.setAttribute(name, setting === true ? "" : setting);
  }
  element.append(...shown(children));
  if (value !== undefined) element.value = value;
  return element;
}

function shown(children) {
  return children.flat(Infinity).filter((child) => child || child === 0);
}

function identity(node) {
  return `${node.nodeName} ${node.dataset?.key ?? ""}`;
}

/** A function that finds this element again below `root`, even after it has been drawn anew. */
export function finderOf(element, root) {
  if (element === root) return () => root;
  const [name, findParent] = [identity(element), finderOf(element.parentElement, root)];
  const alike = (parent) => [...(parent?.children ?? [])].filter((child) => identity(child) === name);
  const at = alike(element.parentElement).indexOf(element);
  return () => alike(findParent())[at];
}

function updateAttributes(live, fresh) {
  for (const name of live.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) live.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (live.getAttribute(name) === value) continue;
    // The page's policy refuses the attribute `style`, but not the property.
    if (name === "style") live.style.cssText = value;
    else live.setAttribute(name, value);
  }
}

function update(live, fresh) {
  if (live.nodeType === Node.TEXT_NODE) {
    if (live.data !== fresh.data) live.data = fresh.data;
    return;
  }
  // Whatever is marked `data-own` looks after itself: a drawing, or a form with a draft.
  if (live.hasAttribute("data-own")) return;
  const { value } = fresh;
  updateAttributes(live, fresh);
  for (const name of HANDLERS) live[name] = fresh[name];
  patch(live, [...fresh.childNodes]);
  if (live.matches("input, select") && live !== document.activeElement) live.value = value;
}

/** Make `parent` hold `children`. Nodes with the same tag and key stay, with focus and scroll. */
export function patch(parent, ...children) {
  const spare = Map.groupBy(parent.childNodes, identity);
  const wanted = shown(children).map((fresh) => {
    const live = spare.get(identity(fresh))?.shift();
    if (live) update(live, fresh);
    return live ?? fresh;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    // Moving an element takes its focus away, so the others are moved around it.
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}
