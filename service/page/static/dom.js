// Small helpers for building the page. Text only ever enters it as text nodes.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

export const option = (value, text = value) => element("option", { value }, String(text));
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => (share == null ? "–" : `${(100 * share).toFixed(1)}%`);

export function checkbox(text, properties, note) {
  const box = element("input", { type: "checkbox", ...properties });
  const label = element("span", {}, text, note && element("small", {}, ` ${note}`));
  return element("label", { className: "check" }, box, label);
}

export function showWarnings(list, warnings) {
  list.replaceChildren(...warnings.map((warning) => element("li", {}, warning)));
}

export function fillTable(table, heads, rows) {
  const row = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
  const body = element("tbody", {}, rows.map((cells) => row("td", cells)));
  table.replaceChildren(element("thead", {}, row("th", heads)), body);
  return [...body.rows];
}

export function action(text, onclick) {
  return element("button", { type: "button", className: "small", onclick }, text);
}

// Runs `work`, and shows a failure in the server's own words in the element with this id.
export async function reporting(id, work) {
  $(id).replaceChildren();
  try {
    return await work();
  } catch (error) {
    $(id).replaceChildren(error.message);
  }
}

// Each call of the result returns a test that stays true until the next call, so that a slow
// answer cannot overwrite a newer one.
export function turns() {
  let latest = 0;
  return () => {
    const mine = ++latest;
    return () => mine === latest;
  };
}

export function saveAs(blob, name) {
  const link = element("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
