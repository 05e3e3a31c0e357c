// The lists of tables and of models, and the way in for a new table.

import { api, everything } from "./api.js";
import { action, badge, card, count, element, link, memo, moment, muted, percent, row, table } from "./dom.js";
import { fileTask, readingOptions, sendingBar } from "./files.js";
import { failure, pending } from "./messages.js";
import { go, place, use } from "./store.js";

const HELD_OUT = { cross_validation: "in folds", validation: "held out", evaluation: "on" };

export const useTables = () => use(["datasets"], {}, { every: 3, load: () => everything(["datasets"]) });
export const useModels = () => use(["models"], {}, { every: 1.5, load: () => everything(["models"]) });

export function freeName(wanted, taken) {
  const names = new Set(taken.map(({ name }) => name));
  let name = wanted;
  for (let number = 2; names.has(name); number++) name = `${wanted.slice(0, 58)}-${number}`;
  return name;
}

export const heldOutFigure = ({ held_out: figure }) =>
  figure
    ? [percent(figure.accuracy), element("small", {}, ` ${HELD_OUT[figure.source]} ${figure.source === "evaluation" ? figure.dataset : ""}`)]
    : element("small", {}, "not measured");

export function uploadTask() {
  return fileTask("file", async (file, request, name, replaces) => {
    const before = location.search;
    if (name && !replaces) request.body.append("name", name);
    const dataset = await api(replaces ? "PUT" : "POST", replaces ? ["datasets", name] : ["datasets"], request);
    if (location.search === before) go({ table: dataset.name, model: place().table === dataset.name ? place().model : null });
  });
}

// Progress and refusals of an upload, on whichever view the file was dropped.
export function uploadState(upload, description) {
  const { file, sent } = upload.own;
  const tables = useTables();
  const stem = file?.name.replace(/\.[^.]*(\.gz)?$/, "");
  const isRead = upload.isBusy && sent === 1 && file.size > 2e7 && /^\w[\w.-]{0,63}$/.test(stem);
  const read = isRead ? use(["datasets", stem, "progress"], {}, { every: 1 }).data?.progress : null;
  const ways = ({ problem }) => {
    if (!problem?.dataset) return [];
    const other = freeName(problem.dataset, tables.data ?? []);
    return [action(`Keep both, as ${other}`, () => upload.take(file, other)), action("Replace it", () => upload.take(file, problem.dataset, true))];
  };
  return [sendingBar("upload", upload, read), failure("data-error", upload, ways), (upload.error || !place().table) && readingOptions("upload-reading", upload, description)];
}

export function tablesView(description) {
  const [upload, tables] = [uploadTask(), useTables()];
  const drop = memo("drop", [], () =>
    element("label", { className: "drop" }, upload.own.input,
      element("span", {}, element("strong", {}, "Drop a table here"), ", or choose a file"),
      element("span", { className: "muted" }, "CSV, Excel, Parquet, Arrow, JSON or a zip")),
  );
  const tutorial = memo("tutorial", [], () =>
    row(Object.assign(action("Load the Iris tutorial", () => go({ table: "example-iris", recipe: "tutorial" }), ""), { id: "tutorial" })),
  );
  const cells = (each) => [link(each.name, { table: each.name }), each.rows.toLocaleString("en"), each.column_count, moment(each.created_at)];
  const list = tables.data
    ? memo("tables", [tables.data], () => table("table-list", "Tables", ["Name", "Rows", "Columns", "Stored"], tables.data.map(cells)))
    : pending("tables-error", tables);
  return [card("data", "Bring a table", drop, uploadState(upload, description), tutorial), card("tables", "Tables", list)];
}

export function modelsView() {
  const models = useModels();
  const cells = (model) => [
    [link(model.name, { model: model.name }), " ", model.drift === "drifted" && badge("drifted", "alarm")],
    model.live ? model.version : "none",
    heldOutFigure(model),
    model.algorithm,
    model.dataset,
    moment(model.created_at),
  ];
  const heads = ["Name", "Live version", "Accuracy", "Algorithm", "Table", "Made"];
  const list = () =>
    models.data.length
      ? [muted(count(models.data.length, "model")), table("model-list", "Models", heads, models.data.map(cells))]
      : muted("No models yet. ", link("Bring a table", {}), " to train one.");
  return card("models", "Models", models.data ? memo("models", [models.data], list) : pending("models-error", models));
}
