// Step 2's form: the target, the features, the algorithm and its hyperparameters.

import { $, checkbox, option } from "./dom.js";
import { schemaForm, schemas } from "./fields.js";

const TARGET_NAMES = /^(target|label|class|y|outcome|result|churn|survived|species|diagnosis)$/i;
const algorithms = schemas.TrainRequest.properties.algorithm;
export const hyperparameters = schemaForm($("hyperparameters"), "Hyperparameters");
let dataset = null;
// Parts of an opened version's recipe that the form has no field for.
let carried = {};

const boxes = (id) => [...$(id).querySelectorAll("input")];
const chosen = (id) => boxes(id).filter((box) => box.checked).map((box) => box.value);

export function showRecipe(shown, recipe = {}) {
  dataset = shown;
  carried = { categorical: recipe.categorical, weight: recipe.weight, pairs: recipe.pairs };
  Object.assign(carried, { group_by: recipe.group_by, order_by: recipe.order_by });
  // Logistic's terms follow from its hyperparameters, which the form does show.
  if (recipe.terms === "auto" && recipe.hyperparameters.l2 !== null) carried.terms = "auto";
  const { columns } = dataset;
  const couldBeClasses = (column) => column.distinct > 1 && column.values.length === column.distinct;
  const named = columns.filter(({ name }) => TARGET_NAMES.test(name));
  const likely = [...named.toReversed(), columns.at(-1), columns[0], ...columns.toReversed()];
  $("target").replaceChildren(...columns.map(({ name }) => option(name)));
  $("target").value = recipe.target ?? "";
  $("target").value ||= (likely.find(couldBeClasses) ?? columns.at(-1)).name;
  $("algorithm").value = recipe.algorithm ?? algorithms.default;
  $("model-name").value = recipe.name ?? dataset.name;
  hyperparameters.write(recipe.hyperparameters ?? {});
  showColumns(recipe);
  showApplicable();
  for (const id of ["job-status", "job-chart", "train-error"]) $(id).replaceChildren();
  $("train").hidden = false;
}

function showColumns({ features, classes } = {}) {
  const target = dataset.columns.find(({ name }) => name === $("target").value);
  const wanted = features && new Set(features);
  $("features").replaceChildren(
    ...dataset.columns
      .filter((column) => column !== target)
      .map(({ name, left_out_because: reason }) =>
        checkbox(name, { value: name, checked: wanted?.has(name) ?? !reason }, reason),
      ),
  );
  const values = target.values.length === target.distinct ? target.values : [];
  const isKept = (value) => classes?.some((label) => label === value || label === +value) ?? true;
  $("classes").replaceChildren(
    ...values
      .toSorted((a, b) => a.value.localeCompare(b.value, "en", { numeric: true }))
      .map(({ value, count }) => checkbox(value, { value, checked: isKept(value) }, String(count))),
  );
  $("class-choice").hidden = values.length < 3;
  showCounts();
}

function showCounts() {
  $("feature-count").textContent = `${chosen("features").length} of ${boxes("features").length}`;
  $("class-count").textContent = `${chosen("classes").length} of ${boxes("classes").length}`;
}

function showApplicable() {
  hyperparameters.showOnly((schema) => schema["x-algorithms"]?.includes($("algorithm").value) ?? true);
}

export function readRecipe() {
  const target = $("target").value;
  const features = chosen("features");
  const suggested = dataset.columns.filter((c) => c.name !== target && !c.left_out_because);
  const isSuggested = JSON.stringify(features) === JSON.stringify(suggested.map(({ name }) => name));
  const classes = chosen("classes");
  return {
    ...carried,
    dataset: dataset.name,
    target,
    features: isSuggested ? undefined : features,
    classes: classes.length < boxes("classes").length ? classes : undefined,
    algorithm: $("algorithm").value,
    hyperparameters: hyperparameters.read(),
  };
}

// The recipe that would train this version again.
export function recipeOf(version) {
  const { dataset, target, features, categorical, classes, algorithm, terms, weight, group_by, order_by } = version;
  const settings = { ...version.hyperparameters };
  if (version.automatic_learning_rate) delete settings.learning_rate;
  const learning = { algorithm, terms, pairs: version.max_pairs, weight, hyperparameters: settings };
  return { dataset, target, features, categorical, classes, group_by, order_by, ...learning };
}

$("algorithm").replaceChildren(...algorithms.enum.map((name) => option(name)));
$("algorithm").onchange = showApplicable;
$("target").onchange = () => showColumns();
$("features").onchange = $("classes").onchange = showCounts;
$("all-features").onclick = () => showColumns({ classes: chosen("classes") });
$("no-features").onclick = () => showColumns({ features: [], classes: chosen("classes") });
// A browser cannot point at a wrong field while it is folded away.
$("tuning").addEventListener("invalid", () => ($("tuning").open = true), true);
