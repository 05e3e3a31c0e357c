// Step 1: upload or pick a table, see how it was read, and correct that.

import { api, everything } from "./api.js";
import { $, action, count, element, fillTable, option, reporting, showWarnings, turns } from "./dom.js";
import { schemaForm } from "./fields.js";
import { showRecipe } from "./recipe.js";

const PREVIEW_COLUMNS = 100;
const PREVIEW_ROWS = 5;
const MARKS = { ",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces" };

const reading = schemaForm($("reading-fields"), "ReadOptions");
const takeTurn = turns();
// What "Read again" does: reread the stored dataset, or send a refused file once more.
let readAgain = null;

export async function listDatasets() {
  const chosen = $("dataset-picker").value;
  const datasets = await everything(["datasets"]);
  $("dataset-picker").replaceChildren(option("", "Choose…"), ...datasets.map(({ name }) => option(name)));
  $("dataset-picker").value = chosen;
  return datasets;
}

export async function openDataset(name, recipe) {
  const isLatest = takeTurn();
  const dataset = await api("GET", ["datasets", name]);
  if (isLatest()) show(dataset, recipe);
}

function show(dataset, recipe) {
  const { name, format, columns, rows } = dataset;
  const facts = [
    `${count(rows, "row")} and ${count(columns.length, "column")}`,
    `separated by ${MARKS[format.delimiter] ?? format.delimiter}`,
    format.header ? "with a header" : "with no header",
    format.decimal === "," && "decimal commas",
    format.encoding,
  ];
  $("dataset-picker").value = name;
  $("dataset-summary").replaceChildren(
    element("strong", {}, name),
    `: ${facts.filter(Boolean).join(", ")}.`,
    columns.length > PREVIEW_COLUMNS ? ` The first ${PREVIEW_COLUMNS} columns are shown.` : "",
    element("small", {}, dataset.credit && ` ${dataset.credit}.`),
  );
  showWarnings($("dataset-warnings"), dataset.warnings);
  const head = ({ name, kind, missing }) => [
    name,
    element("small", {}, kind, missing ? `, ${missing.toLocaleString("en")} missing` : ""),
  ];
  fillTable(
    $("preview"),
    columns.slice(0, PREVIEW_COLUMNS).map(head),
    dataset.preview.slice(0, PREVIEW_ROWS).map((row) => row.slice(0, PREVIEW_COLUMNS)),
  );
  reading.write(dataset.options);
  readAgain = () =>
    reporting("data-error", async () =>
      show(await api("PUT", ["datasets", name, "options"], { json: reading.read() })),
    );
  $("dataset").hidden = false;
  $("reading").hidden = dataset.read_only;
  showRecipe(dataset, recipe);
}

async function upload(file, name = null) {
  const [bar, isLatest, body] = [$("upload-progress"), takeTurn(), new FormData()];
  body.append("file", file);
  // Once the bytes are sent, the bar sways while the server reads them.
  const onProgress = (share) => (share < 1 ? (bar.value = share) : bar.removeAttribute("value"));
  $("data-error").replaceChildren();
  Object.assign(bar, { hidden: false, value: 0 });
  try {
    const [method, path] = name ? ["PUT", ["datasets", name]] : ["POST", ["datasets"]];
    const dataset = await api(method, path, { body, onProgress, query: reading.read() });
    await listDatasets();
    if (isLatest()) show(dataset);
  } catch (error) {
    const taken = error.problem?.dataset;
    $("data-error").replaceChildren(error.message, taken ? action("Replace it", () => upload(file, taken)) : "");
    $("dataset").hidden = $("train").hidden = true;
    $("dataset-picker").value = "";
    Object.assign($("reading"), { hidden: Boolean(taken), open: true });
    readAgain = () => upload(file, name);
  } finally {
    bar.hidden = true;
  }
}

function take(file) {
  if (!file) return;
  reading.write({});
  upload(file);
}

$("file").onchange = ({ target }) => {
  take(target.files[0]);
  target.value = "";
};
// Anywhere on the page, because a near miss would make the browser leave for the file.
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type !== "drop") return;
    $("data").scrollIntoView();
    take(event.dataTransfer.files[0]);
  });
}
$("dataset-picker").onchange = ({ target }) =>
  target.value && reporting("data-error", () => openDataset(target.value));
$("reading-form").onsubmit = (event) => {
  event.preventDefault();
  readAgain();
};
