// Building the page. Text only ever enters it as text nodes.

import { go, href, local } from "./store.js";

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...present(children));
  return node;
}

// Leaves the nodes that stay where they are, so that they keep their focus and what was typed.
export function fill(parent, ...children) {
  const nodes = present(children);
  for (const node of [...parent.childNodes]) if (!nodes.includes(node)) node.remove();
  nodes.forEach((node, at) => parent.childNodes[at] === node || parent.insertBefore(node, parent.childNodes[at] ?? null));
  return parent;
}

// An element that lasts from one drawing to the next. Its children must be nodes.
export const box = (key, tag, properties, ...children) =>
  fill(local(`box ${key}`, () => element(tag, properties)), children);

// What `build` makes, built again only when one of `inputs` has changed.
export function memo(key, inputs, build) {
  const kept = local(`memo ${key}`);
  if (kept.inputs?.length !== inputs.length || inputs.some((input, at) => input !== kept.inputs[at])) {
    Object.assign(kept, { inputs, built: build() });
  }
  return kept.built;
}

export const card = (id, title, ...children) =>
  box(id, "section", { id }, title && memo(`${id} title`, [title], () => element("h2", {}, title)), children);

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => (share == null ? "–" : `${(100 * share).toFixed(1)}%`);
export const moment = (text) => new Date(text).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
export const option = (value, text = value) => element("option", { value }, String(text));
export const row = (...children) => element("div", { className: "row" }, children);
export const muted = (...words) => element("p", { className: "muted" }, words);
export const badge = (text, kind = "") => element("span", { className: `badge ${kind}` }, text);
export const labelled = (text, control, hint) => element("label", {}, text, control, hint && element("small", {}, hint));
export const action = (text, onclick, className = "small") =>
  element("button", { type: "button", className, onclick }, text);

export function select(properties, choices, value) {
  const node = element("select", properties, choices.map((choice) => option(...[choice].flat())));
  node.value = value ?? "";
  if (node.selectedIndex < 0) node.selectedIndex = 0;
  return node;
}

export function checkbox(text, properties, note) {
  const label = element("span", {}, text, note && element("small", {}, ` ${note}`));
  return element("label", { className: "check" }, element("input", { type: "checkbox", ...properties }), label);
}

export function link(text, wanted, isCurrent = false) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(wanted);
  };
  return element("a", { href: href(wanted), onclick, ariaCurrent: isCurrent ? "page" : null }, text);
}

export function table(id, name, heads, rows) {
  const line = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
  const body = element("tbody", {}, rows.map((cells) => line("td", cells)));
  const whole = element("table", { id }, element("thead", {}, line("th", heads)), body);
  return element("div", { className: "scroll", tabIndex: 0, role: "group", ariaLabel: name }, whole);
}

export const figures = (id, pairs) =>
  element("div", { id, className: "figures" }, pairs.map(([value, name]) => element("div", {}, element("strong", {}, value), name)));

// Scrolls to a node once it is on the page.
export function shown(node) {
  requestAnimationFrame(() => node.scrollIntoView({ block: "nearest" }));
  return node;
}

export function saveAs(blob, name) {
  const anchor = element("a", { href: URL.createObjectURL(blob), download: name });
  anchor.click();
  setTimeout(() => URL.revokeObjectURL(anchor.href), 60_000);
}
