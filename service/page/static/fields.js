// Form fields from the OpenAPI document, so that no default or bound is written twice.

import { api } from "./api.js";
import { element, option } from "./dom.js";

export const description = await api("GET", ["openapi.json"]);
export const { schemas } = description.components;

function field(name, schema) {
  const forms = (schema.anyOf ?? [schema]).filter((form) => form.type !== "null");
  const number = forms.find((form) => form.type === "number" || form.type === "integer");
  const words = forms.flatMap((form) => form.enum ?? form.const ?? []);
  const isSwitch = forms.some((form) => form.type === "boolean");
  const isList = forms.some((form) => form.type === "array");
  let control;
  let read;
  if (number) {
    control = element("input", { type: "number", step: number.type === "integer" ? 1 : "any" });
    control.min = number.minimum ?? number.exclusiveMinimum ?? "";
    control.max = number.maximum ?? number.exclusiveMaximum ?? "";
    control.placeholder = schema.default ?? "unset";
    read = Number;
  } else if (isSwitch || words.length) {
    const text = (value) => ({ true: "yes", false: "no", ".": "point", ",": "comma" })[value] ?? value;
    const values = (isSwitch ? [true, false] : words).filter((value) => value !== schema.default);
    const choices = values.map((value) => option(value, text(value)));
    control = element("select", {}, option("", text(schema.default ?? "unset")), choices);
    read = isSwitch ? JSON.parse : String;
  } else {
    control = element("input", { placeholder: isList ? "separated by commas" : "unset" });
    read = isList ? (text) => text.split(",").map((part) => part.trim()) : String;
  }
  control.name = name;
  const hint = element("small", {}, schema.description?.replaceAll("`", ""));
  const label = element("label", {}, name, control, hint);
  return { name, schema, label, control, read };
}

// A field for each property of the named schema. Those left empty keep the server's defaults.
export function schemaForm(container, schemaName) {
  const fields = Object.entries(schemas[schemaName].properties).map((entry) => field(...entry));
  container.replaceChildren(...fields.map(({ label }) => label));
  return {
    read: () =>
      Object.fromEntries(
        fields
          .filter(({ control, label }) => control.value !== "" && !label.hidden)
          .map(({ name, control, read }) => [name, read(control.value)]),
      ),
    write(values) {
      for (const { name, schema, control } of fields) {
        control.value = values[name] === schema.default ? "" : (values[name] ?? "");
      }
    },
    showOnly(test) {
      for (const { schema, label } of fields) label.hidden = !test(schema);
    },
  };
}
