// The training form's fields. Each writes to the draft, from which it can be built again.

import { action, box, checkbox, element, labelled, memo, row, select } from "./dom.js";
import { featuresOf, isFolded, labelsOf, setAlgorithm, setFeatures, setTarget, targetOf } from "./draft.js";
import { numberInput, schemaFields } from "./fields.js";
import { controlName, warningList } from "./messages.js";
import { redraw } from "./store.js";

const GOALS = [["", "Unset"], ['{"maximize":"f1"}', "Best F1"], ['{"maximize":"balanced_accuracy"}', "Best balanced accuracy"]];
const PROMOTIONS = [["true", "Always"], ['"if_better"', "Only if it beats the live version"], ["false", "No"]];

const ticked = (node) => [...node.querySelectorAll("input:checked")].map(({ value }) => value);

function choice(name, text, choices, value, set) {
  const control = select({ id: name }, choices, value);
  control.onchange = () => {
    set(control.value || undefined);
    redraw();
  };
  return labelled(text, control);
}

function section(id, summary, ...children) {
  const details = box(id, "details", { id }, memo(`${id} summary`, [summary], () => element("summary", {}, summary)), children);
  memo(`${id} opens`, [details], () => details.addEventListener("invalid", () => (details.open = true), true));
  return details;
}

function basics(draft, dataset, schemas) {
  const name = element("input", { id: "model-name", value: draft.name, required: true, autocomplete: "off", spellcheck: false });
  name.oninput = () => (draft.name = name.value.trim());
  return element("div", { className: "fields" },
    choice("target", controlName("target"), dataset.columns.map(({ name }) => name), draft.target, (target) => setTarget(draft, target)),
    choice("algorithm", "Algorithm", schemas.TrainRequest.properties.algorithm.enum, draft.algorithm, (algorithm) => setAlgorithm(draft, algorithm)),
    labelled("Model name", name));
}

function featureChoices(draft, dataset) {
  const chosen = new Set(featuresOf(draft, dataset));
  const boxes = dataset.columns
    .filter(({ name }) => name !== draft.target)
    .map(({ name, left_out_because: reason }) => checkbox(name, { value: name, checked: chosen.has(name) }, reason));
  const list = element("div", { id: "features", className: "choices", role: "group", ariaLabel: "Features" }, boxes);
  list.onchange = () => setFeatures(draft, dataset, ticked(list));
  const reset = (features) => () => {
    Object.assign(draft, { features, exclude: [], resets: {} });
    redraw();
  };
  return [row(action("Suggested", reset(undefined)), action("None", reset([]))), list];
}

function classChoices(draft, labels) {
  const boxes = labels
    .toSorted((a, b) => a.value.localeCompare(b.value, "en", { numeric: true }))
    .map(({ value, count }) => checkbox(value, { value, checked: draft.classes?.includes(value) ?? true }, String(count)));
  const list = element("div", { id: "classes", className: "choices", role: "group", ariaLabel: "Classes" }, boxes);
  list.onchange = () => (draft.classes = ticked(list).length < labels.length ? ticked(list) : undefined);
  return list;
}

function judging(draft, dataset) {
  const column = (field, kinds) => {
    const names = dataset.columns.filter(({ name, kind }) => name !== draft.target && (kinds?.includes(kind) ?? true)).map(({ name }) => name);
    return choice(field, controlName(field), [["", "Unset"], ...names], draft[field], (name) => (draft[field] = name));
  };
  const threshold = draft.threshold == null ? "" : JSON.stringify(draft.threshold);
  const goals = GOALS.some(([value]) => value === threshold) ? GOALS : [...GOALS, [threshold, `As before: ${threshold.replace(/["{}]/g, "").replace(/[:,_]/g, " ")}`]];
  return element("div", { className: "fields" },
    column("group_by"),
    column("order_by", ["date", "number"]),
    column("weight", ["number"]),
    choice("threshold", "Threshold, for two classes", goals, threshold, (text) => (draft.threshold = text && JSON.parse(text))),
    choice("promote", "Go live", PROMOTIONS, JSON.stringify(draft.promote ?? true), (text) => (draft.promote = JSON.parse(text))));
}

function settings(draft, schemas) {
  const applies = (_, schema) => schema["x-algorithms"]?.includes(draft.algorithm) ?? true;
  const fields = schemaFields(schemas.Hyperparameters, draft.hyperparameters, applies);
  fields.prepend(
    choice("terms", "Terms", [["", "Unset"], ["auto", "Curves and pairs"], ["plain", "One weight a number"]], draft.terms, (terms) => (draft.terms = terms)),
    labelled("Most pairs", numberInput({ name: "pairs", value: draft.pairs ?? "", placeholder: "unset" }, (pairs) => (draft.pairs = pairs))),
  );
  return fields;
}

export function recipeFields(draft, dataset, schemas) {
  const labels = labelsOf(targetOf(draft, dataset));
  const features = `Features: ${featuresOf(draft, dataset).length} of ${dataset.columns.length - 1}`;
  const folds = memo("folds", [draft], () => checkbox(controlName("folds"), { id: "folds", oninput: ({ target }) => (draft.folds = target.checked) }));
  folds.firstChild.checked = isFolded(draft, dataset);
  return [
    memo("notes", [draft, draft.notes.length], () => warningList("recipe-notes", draft.notes)),
    memo("basics", [draft, dataset, draft.renames], () => basics(draft, dataset, schemas)),
    section("feature-choice", features, memo("features", [draft, dataset, draft.target, draft.group_by, draft.weight, draft.resets], () => featureChoices(draft, dataset))),
    labels.length > 2 && section("class-choice", `Classes: ${(draft.classes ?? labels).length} of ${labels.length}`, memo("classes", [draft, dataset, draft.target], () => classChoices(draft, labels))),
    section("judging", "Splits, threshold and going live", memo("judging", [draft, dataset, draft.target, draft.algorithm], () => judging(draft, dataset))),
    section("tuning", "Hyperparameters", memo("settings", [draft.hyperparameters, draft.target], () => settings(draft, schemas))),
    folds,
  ];
}
