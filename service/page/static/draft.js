// A recipe while it is edited: from a version or from nothing, and to a request.

const TARGET_NAMES = /^(target|label|class|y|outcome|result|churn|survived|species|diagnosis)$/i;
const COLUMN_FIELDS = ["group_by", "order_by", "weight"];
const FOLDS = 5;
// Past this, five more trainings are for the user to ask for.
const FOLDED_ROWS = 50_000;

export const targetOf = (draft, dataset) => dataset.columns.find(({ name }) => name === draft.target);
export const labelsOf = (column) => (column.values.length === column.distinct ? column.values : []);

// A class is a number where its table spelled one, perhaps with a decimal comma.
const spelling = (label, column) =>
  labelsOf(column).find(({ value }) => value === String(label) || Number(value.replace(",", ".")) === label)?.value;

function likelyTarget(columns) {
  const named = columns.filter(({ name }) => TARGET_NAMES.test(name));
  const likely = [...named.toReversed(), columns.at(-1), columns[0], ...columns.toReversed()];
  return (likely.find((column) => labelsOf(column).length > 1) ?? columns.at(-1)).name;
}

export const newDraft = (name, recipe = {}) => ({
  name, algorithm: "logistic", exclude: [], categorical: [], hyperparameters: {}, notes: [], ...structuredClone(recipe),
});

// What would train this version again.
export function draftOf(version) {
  const { name, target, classes, algorithm, terms, categorical, group_by, order_by, weight } = version;
  const hyperparameters = { ...version.hyperparameters };
  if (version.automatic_learning_rate) delete hyperparameters.learning_rate;
  if (version.source === "update") delete hyperparameters.epochs;
  const ignored = (reason) => version.ignored_columns.filter((column) => column.reason === reason).map((column) => column.name);
  return newDraft(name, {
    target, classes, algorithm, terms, categorical, group_by, order_by, weight, hyperparameters,
    features: ignored("not in the recipe's features").length ? version.features : undefined,
    used: version.features,
    exclude: ignored("excluded by the recipe"),
    pairs: version.max_pairs,
    threshold: version.threshold_goal ?? version.threshold,
  });
}

// Takes out what the table no longer has, and says so in the draft's notes.
export function fitTo(draft, dataset) {
  const byName = new Map(dataset.columns.map((column) => [column.name, column]));
  const wanted = [draft.target, ...(draft.features ?? draft.used ?? []), ...COLUMN_FIELDS.map((field) => draft[field])];
  for (const name of new Set(wanted.filter((name) => name != null && !byName.has(name)))) {
    draft.notes.push(`The table no longer has “${name}”, so the recipe goes without it.`);
  }
  const stillThere = (names) => names?.filter((name) => byName.has(name));
  // A column that is no default feature was asked for by name.
  if (stillThere(draft.used)?.some((name) => byName.get(name).left_out_because)) draft.features ??= draft.used;
  for (const field of ["features", "used", "exclude", "categorical"]) draft[field] = stillThere(draft[field]);
  for (const field of COLUMN_FIELDS) if (!byName.has(draft[field])) delete draft[field];
  if (!byName.has(draft.target)) setTarget(draft, likelyTarget(dataset.columns));
  const target = byName.get(draft.target);
  const found = labelsOf(target).length ? draft.classes?.map((label) => spelling(label, target)) : undefined;
  if (found?.includes(undefined)) draft.notes.push("The table no longer has all of the recipe's classes, so it uses those that it has.");
  else if (found?.length < target.distinct && draft.used) draft.notes.push("The table has more classes than the recipe. Select them under “Classes” to learn them too.");
  draft.classes = found?.includes(undefined) ? undefined : found;
  const weights = draft.hyperparameters.class_weight;
  if (weights instanceof Object && found?.includes(undefined)) {
    delete draft.hyperparameters.class_weight;
    draft.notes.push("Its class weights were for other classes, and are unset.");
  }
}

export function setTarget(draft, target) {
  if (draft.hyperparameters.class_weight instanceof Object) delete draft.hyperparameters.class_weight;
  Object.assign(draft, { target, classes: undefined, threshold: undefined, features: draft.features?.filter((name) => name !== target) });
}

// Only what is no part of an algorithm stays.
export function setAlgorithm(draft, algorithm) {
  const { seed, class_weight, validation_fraction } = draft.hyperparameters;
  const threshold = draft.threshold instanceof Object ? draft.threshold : undefined;
  Object.assign(draft, { algorithm, threshold, terms: undefined, pairs: undefined, hyperparameters: { seed, class_weight, validation_fraction } });
}

const isSuggested = (draft, column) =>
  !column.left_out_because && ![draft.target, draft.weight, draft.group_by].includes(column.name);

export const featuresOf = (draft, dataset) =>
  draft.features ?? dataset.columns.filter((column) => isSuggested(draft, column) && !draft.exclude.includes(column.name)).map(({ name }) => name);

// Leaving suggested ones out keeps the server's own choice among dates and texts.
export function setFeatures(draft, dataset, names) {
  const suggested = dataset.columns.filter((column) => isSuggested(draft, column)).map(({ name }) => name);
  const isWithin = names.length && names.every((name) => suggested.includes(name));
  draft.features = isWithin ? undefined : names;
  draft.exclude = isWithin ? suggested.filter((name) => !names.includes(name)) : [];
}

export function isFolded(draft, dataset) {
  const { epochs, validation_fraction: fraction } = draft.hyperparameters;
  const labels = labelsOf(targetOf(draft, dataset)).filter(({ value }) => draft.classes?.includes(value) ?? true);
  return draft.folds ?? (dataset.rows <= FOLDED_ROWS && !epochs && !fraction && labels.length > 1 && labels.every(({ count }) => count >= FOLDS));
}

export function requestOf(draft, dataset, defaults) {
  const { target, features, exclude, classes, algorithm, terms, threshold, group_by, order_by, weight, promote } = draft;
  const isGiven = ([name, value]) => value != null && value !== defaults[name].default;
  const kinds = new Map(dataset.columns.map((column) => [column.name, column]));
  return {
    dataset: dataset.name, target, features, exclude, classes, algorithm, terms, threshold, group_by, order_by, weight, promote,
    categorical: draft.categorical.filter((name) => kinds.get(name).kind !== "category" && !kinds.get(name).declared),
    pairs: terms === "plain" ? undefined : draft.pairs,
    folds: isFolded(draft, dataset) ? FOLDS : undefined,
    hyperparameters: Object.fromEntries(Object.entries(draft.hyperparameters).filter(isGiven)),
  };
}
