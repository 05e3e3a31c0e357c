// Step 3: one version's figures and pictures. The address says which one is open.

import { api, everything, request, runJob } from "./api.js";
import { $, action, count, element, option, percent, reporting, saveAs, showWarnings, turns } from "./dom.js";
import { showPrediction } from "./predict.js";
import { recipeOf } from "./recipe.js";
import { showVersions } from "./versions.js";

// Beyond this, five more trainings are worth asking about first.
const VALIDATE_UNASKED_ROWS = 200_000;
const takeTurn = turns();

export async function listModels() {
  const models = await everything(["models"]);
  const prompt = option("", models.length ? "Open a model…" : "No models yet");
  $("model-picker").replaceChildren(prompt, ...models.map(({ name }) => option(name)));
  return models;
}

export function closeModel() {
  takeTurn();
  $("model").hidden = $("predict").hidden = true;
  $("model-picker").value = "";
}

export async function openModel(name, number) {
  const isLatest = takeTurn();
  const version = await api("GET", ["models", name], { query: { version: number } });
  if (!isLatest()) return null;
  const search = `?${new URLSearchParams(version.live ? { model: name } : { model: name, version: number })}`;
  if (location.search !== search) history.pushState(null, "", search);
  document.title = `${name} · linclf`;
  $("model-picker").value = name;
  describe(version);
  $("model").hidden = false;

  const query = { version: version.version };
  const plot = (kind) => [["models", name, "plots", kind], query];
  showPlot("plot-regions", "Decision regions", ...plot("decision-regions"), isLatest);
  showPlot("plot-importance", "The features that matter most", ...plot("importance"), isLatest);
  showPlot("plot-effects", "What each feature adds to the score", ...plot("effects"), isLatest);
  $("plot-confusion").replaceChildren("Drawing…");
  validate(version, isLatest).then((job) => {
    const source = job ? [["jobs", job.id, "plots", "confusion"], {}] : plot("confusion");
    showPlot("plot-confusion", "Confusion matrix", ...source, isLatest);
  });
  for (const button of document.querySelectorAll("[data-export]")) {
    const format = button.dataset.export;
    button.onclick = () =>
      reporting("model-error", async () => {
        const file = await request("GET", ["models", name, "export"], { query: { ...query, format } });
        saveAs(file.response, `${name}-v${version.version}.${format}`);
      });
  }
  await reporting("model-error", () =>
    Promise.all([showVersions(version, openModel, isLatest), showPrediction(version, isLatest)]),
  );
  return version;
}

function describe(version) {
  const { name, algorithm, target, features, dataset, ignored_columns: ignored } = version;
  const state = version.live ? element("span", { className: "badge" }, "live") : "(not live)";
  $("model-heading").replaceChildren(`${name}, version ${version.version} `, state);
  const unused = ignored.slice(0, 5).map((column) => `${column.name} (${column.reason})`);
  $("model-summary").textContent =
    `Predicts “${target}” from ${count(features.length, "feature")} of ${dataset ?? "a table"}, with ${algorithm}.` +
    (unused.length ? ` Left out: ${unused.join(", ")}${ignored.length > unused.length ? ", …" : "."}` : "");
  showWarnings($("model-warnings"), version.warnings);
  const held = version.validation_metrics;
  const { rows } = version.training_metrics;
  const learned = rows < version.rows_learned ? `On the update's ${count(rows, "row")} only` : "Training accuracy";
  showFigures(held ?? version.training_metrics, held ? "Held-out accuracy" : learned);
}

function showFigures(metrics, kind) {
  const figures = [
    [percent(metrics.mean_accuracy ?? metrics.accuracy), kind],
    [percent(metrics.majority_accuracy), "Majority baseline"],
    [percent(metrics.balanced_accuracy), "Balanced accuracy"],
    [metrics.roc_auc?.toFixed(3) ?? "–", "ROC AUC"],
  ];
  $("figures").replaceChildren(
    ...figures.map(([value, name]) => element("div", {}, element("strong", {}, value), name)),
  );
}

// Resolves to the job that cross-validated this version's recipe, or to null.
async function validate(version, isLatest, isAsked = false) {
  const note = (...words) => void (isLatest() && $("validation-note").replaceChildren(...words));
  if (!["train", "tune"].includes(version.source)) {
    return note(`This version comes from an ${version.source}, so there is no recipe to cross-validate.`);
  }
  if (version.rows_learned > VALIDATE_UNASKED_ROWS && !isAsked) {
    return note(action("Cross-validate", () => validate(version, isLatest, true)));
  }
  note("Cross-validating…");
  try {
    const dataset = (await everything(["datasets"])).find(({ name }) => name === version.dataset);
    if (!dataset || new Date(dataset.created_at) > new Date(version.created_at)) {
      return note("Not cross-validated: the dataset has been replaced or deleted since.");
    }
    const json = recipeOf(version);
    delete json.hyperparameters.validation_fraction;
    // With the same key, opening this version again finds the first job instead of making one.
    const key = `page ${encodeURIComponent(version.name)} ${version.version} ${version.created_at}`;
    const job = await runJob(["cross-validations"], { json, headers: { "Idempotency-Key": key } });
    if (!job.result) throw new Error(job.error?.detail ?? "it was cancelled.");
    if (isLatest()) showFigures(job.result, "Cross-validated accuracy");
    note(
      `Measured on rows held out in ${job.result.folds} folds. The baseline always says the commonest class.`,
    );
    return job;
  } catch (error) {
    return note(`Not cross-validated: ${error.message}`);
  }
}

async function showPlot(id, alt, path, query, isLatest) {
  if (!isLatest()) return;
  $(id).replaceChildren("Drawing…");
  let content;
  try {
    const src = URL.createObjectURL((await request("GET", path, { query })).response);
    content = element("img", { src, alt });
  } catch (error) {
    content = error.message;
  }
  if (isLatest()) $(id).replaceChildren(content);
}
