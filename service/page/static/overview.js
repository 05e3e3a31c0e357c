// A version's own figures, and what drives it.

import { request } from "./api.js";
import { action, box, count, element, figures, labelled, link, memo, muted, percent, row, saveAs, select, table } from "./dom.js";
import { useTables } from "./lists.js";
import { failure, picture, warningList } from "./messages.js";
import { local, redraw, task, use } from "./store.js";

const WORDS = 10;

// The fairest figures that the version has, and what they are.
export function evidenceOf(version) {
  const fresh = version.evaluations.find(({ rows_trained_on: known }) => known === 0);
  const { cross_validation: folds, validation_metrics: held, training_metrics: learned } = version;
  if (folds) return [folds, "Cross-validated accuracy", `on rows held out in ${folds.folds} folds`];
  if (held) return [held, "Held-out accuracy", `on ${count(held.rows, "held-out row")}`];
  if (fresh) return [fresh, `Accuracy on ${fresh.dataset}`, `on ${count(fresh.rows, "row")} of ${fresh.dataset}`];
  return [learned, "Training accuracy", `on ${count(learned.rows, "row")} that it learned from, which flatter it`];
}

function summary(version) {
  const { algorithm, target, features, dataset, solver, threshold, ignored_columns: ignored } = version;
  const rate = solver === "lbfgs" ? "" : ` at the learning rate ${version.hyperparameters.learning_rate}`;
  const unused = ignored.slice(0, 5).map((column) => `${column.name} (${column.reason})`);
  const [metrics, kind, where] = evidenceOf(version);
  return [
    muted(
      `Predicts “${target}” from ${count(features.length, "feature")} of ${dataset ?? "a table"}, with ${algorithm}${rate}.`,
      threshold != null && ` Its threshold is ${+threshold.toPrecision(3)}.`,
      unused.length > 0 && ` Left out: ${unused.join(", ")}${ignored.length > unused.length ? ", …" : "."}`,
    ),
    figures("figures", [
      [percent(metrics.accuracy), kind],
      [percent(metrics.majority_accuracy), "Majority baseline"],
      [percent(metrics.balanced_accuracy), "Balanced accuracy"],
      [metrics.roc_auc?.toFixed(3) ?? "–", "ROC AUC"],
    ]),
    muted(`Measured ${where}. The baseline always says the commonest class.`),
    warningList("model-warnings", version.warnings),
  ];
}

function strongestWords({ name, version }) {
  const { data } = use(["models", name, "weights"], { version }, { isFixed: true });
  const cells = ({ feature, label, words }) => [feature, String(label), words.slice(0, WORDS).map(({ word }) => word).join(", ")];
  return data && memo("words", [data], () => [element("h3", {}, "The strongest words"), table("words", "Words", ["Text", "Speak for", "Words"], data.words.map(cells))]);
}

export function overviewTab({ name, version }) {
  const query = { version: version.version };
  const [shown, exporting, tables] = [local(`effects ${name}`), task(`export ${name}`), useTables()];
  const schema = use(["models", name, "schema"], query, { isFixed: true }).data;
  const feature = version.features.includes(shown.feature) ? shown.feature : undefined;
  const plot = (kind, alt, more) => picture(`plot-${kind}`, alt, ["models", name, "plots", kind], { ...query, ...more });
  const chooser = memo("effect chooser", [version], () => {
    const control = select({ id: "effect" }, [["", "Those that matter most"], ...version.features], feature);
    control.onchange = () => {
      shown.feature = control.value;
      redraw();
    };
    return row(labelled("Show the effect of", control));
  });
  const save = (format) => () =>
    exporting.run(async () => {
      const file = await request("GET", ["models", name, "export"], { query: { ...query, format } });
      saveAs(file.response, `${name}-v${version.version}.${format}`);
    });
  const hasTable = tables.data?.some((each) => each.name === version.dataset);
  const readsText = Object.values(schema?.properties ?? {}).some((property) => property["x-kind"] === "text");
  return [
    memo("summary", [version], () => summary(version)),
    chooser,
    box("plots", "div", { className: "plots" },
      plot("importance", "The features that matter most"),
      plot("effects", "What each feature adds to the score", { feature }),
      plot("confusion", "Confusion matrix"),
      schema && !readsText && plot("decision-regions", "Decision regions")),
    readsText && strongestWords(version),
    memo("ways on", [version, hasTable], () =>
      row(action("Export .npz", save("npz"), ""), action("Export ONNX", save("onnx"), ""), hasTable && link("Train again", { table: version.dataset, model: name, ...query }))),
    failure("export-error", exporting),
  ];
}
