// One table: how it was read, correcting that, and training on it.

import { api } from "./api.js";
import { action, card, count, element, memo, select, table } from "./dom.js";
import { folded, readingFields } from "./fields.js";
import { uploadState, uploadTask } from "./lists.js";
import { failure, pending, warningList } from "./messages.js";
import { deletion } from "./questions.js";
import { go, refresh, task, use } from "./store.js";
import { trainingCard } from "./training.js";

const PREVIEW_COLUMNS = 100;
const PREVIEW_ROWS = 5;
const KINDS = ["number", "category", "date", "text"];
const MARKS = { ",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces" };

function summary({ format, columns, rows, sampled_rows: sampled, credit }) {
  const ofText = [
    `separated by ${MARKS[format.delimiter] ?? format.delimiter}`,
    format.decimal === "," && "decimal commas",
    format.encoding,
  ];
  const facts = [
    `${count(rows, "row")} and ${count(columns.length, "column")}`,
    format.header ? "with a header" : "with no header",
    ...(format.type === "csv" ? ofText : [format.type, format.sheet && `sheet “${format.sheet}”`]),
    sampled && `kinds from a sample of ${count(sampled, "row")}`,
  ];
  const cut = columns.length > PREVIEW_COLUMNS && ` The first ${PREVIEW_COLUMNS} columns are shown.`;
  return element("p", { id: "dataset-summary" }, `${facts.filter(Boolean).join(", ")}.`, cut, credit && element("small", {}, ` ${credit}.`));
}

function preview(dataset, readAgain) {
  const head = ({ name, kind, missing }) => {
    const picker = select({ ariaLabel: `Kind of ${name}`, className: "small", disabled: dataset.read_only }, KINDS, kind);
    const others = dataset.options.kind.filter((entry) => entry.slice(0, entry.lastIndexOf(":")) !== name);
    picker.onchange = () => readAgain({ ...dataset.options, kind: [...others, `${name}:${picker.value}`] });
    return [element("div", {}, name), picker, missing > 0 && element("small", {}, `${missing.toLocaleString("en")} missing`)];
  };
  const rows = dataset.preview.slice(0, PREVIEW_ROWS).map((cells) => cells.slice(0, PREVIEW_COLUMNS));
  return table("preview", "First rows", dataset.columns.slice(0, PREVIEW_COLUMNS).map(head), rows);
}

export function tableView(description, name) {
  const answer = use(["datasets", name], {}, { every: 5 });
  const [dataset, reading] = [answer.data, task(`reading ${name}`)];
  const dropped = uploadState(uploadTask(), description);
  if (!dataset) return card("dataset", name, dropped, pending("dataset-error", answer));
  const readAgain = (json) => reading.run(() => api("PUT", ["datasets", name, "options"], { json }).then(refresh));
  const options = () => {
    const values = structuredClone(dataset.options);
    return folded("reading", "Correct how it was read", readingFields(description, values), action("Read again", () => readAgain(values), ""));
  };
  const remove = () => api("DELETE", ["datasets", name]).then(() => go({}));
  return [
    card("dataset", name,
      dropped,
      memo("about", [dataset], () => [summary(dataset), warningList("dataset-warnings", dataset.warnings)]),
      memo("preview", [dataset, reading.error], () => preview(dataset, readAgain)),
      reading.isBusy && memo("rereading", [], () => element("progress", { ariaLabel: "Reading" })),
      failure("reading-error", reading),
      !dataset.read_only && [
        memo("reading", [name, JSON.stringify(dataset.options)], options),
        deletion(`table ${name}`, "Delete the table", "Its models go on predicting.", remove),
      ]),
    trainingCard(description, dataset),
  ];
}
