// Form fields from the OpenAPI document, so that no default or bound is written twice.

import { element, labelled, select } from "./dom.js";
import { controlName, reworded } from "./messages.js";
import { use } from "./store.js";

const PLAIN_NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const WORDS = { true: "yes", false: "no", ".": "point", ",": "comma" };

export const useDescription = () => use(["openapi.json"], {}, { isFixed: true });
export const plainNumber = (text) => (PLAIN_NUMBER.test(text.trim()) && isFinite(text) ? Number(text) : null);

// Not type="number", which drops a decimal comma in silence.
export function numberInput(properties, onValue) {
  const input = element("input", { inputMode: "decimal", autocomplete: "off", ...properties });
  input.oninput = () => {
    const text = input.value.trim();
    const isDoubtful = /^[+-]?[1-9]\d{0,2},\d{3}$/.test(text);
    const number = isDoubtful ? null : plainNumber(text.replace(",", "."));
    input.setCustomValidity(text && number === null ? "Write a number such as 0.5 or 1500." : "");
    onValue(number ?? undefined);
  };
  return input;
}

// Its edits go straight into `values`. One left empty keeps the server's default.
function field(name, schema, values) {
  const forms = (schema.anyOf ?? [schema]).filter((form) => form.type !== "null");
  const has = (...types) => forms.some((form) => types.includes(form.type));
  const words = has("boolean") ? [true, false] : forms.flatMap((form) => form.enum ?? []);
  const given = values[name] === schema.default ? undefined : values[name];
  const placeholder = String(schema.default ?? "unset");
  let control;
  if (has("number", "integer")) {
    control = numberInput({ value: given ?? "", placeholder }, (number) => (values[name] = number));
  } else if (words.length) {
    // A value that no choice can spell, such as weights by label, is offered as it is.
    const own = given != null && !words.includes(given) ? [given] : [];
    const choices = [...own, ...words.filter((word) => word !== schema.default)];
    const text = (x) => WORDS[x] ?? (x instanceof Object ? Object.entries(x).map((pair) => pair.join(": ")).join(", ") : x);
    const spelled = choices.map((choice, at) => [own.length && !at ? "given" : String(choice), text(choice)]);
    control = select({}, [["", text(schema.default ?? "unset")], ...spelled], spelled[choices.indexOf(given)]?.[0]);
    control.oninput = () => (values[name] = choices[control.selectedIndex - 1]);
  } else if (has("array")) {
    control = element("textarea", { rows: 2, value: given?.join("\n") ?? "", placeholder: "one a line" });
    control.oninput = () => (values[name] = control.value.split("\n").map((line) => line.trim()).filter(Boolean));
  } else {
    control = element("input", { value: given ?? "", placeholder });
    control.oninput = () => (values[name] = control.value || undefined);
  }
  control.name = name;
  return labelled(controlName(name), control, schema.description && reworded(schema.description).replace(/[“”`]/g, ""));
}

export function schemaFields(schema, values, isShown = () => true) {
  const shown = Object.entries(schema.properties).filter((entry) => isShown(...entry));
  return element("div", { className: "fields" }, shown.map((entry) => field(...entry, values)));
}

export const readingFields = (description, values) =>
  schemaFields(description.components.schemas.ReadOptions, values, (name) => name !== "kind");

export function folded(id, summary, ...children) {
  const details = element("details", { id }, element("summary", {}, summary), children);
  // A browser cannot point at a wrong field while it is folded away.
  details.addEventListener("invalid", () => (details.open = true), true);
  return details;
}
