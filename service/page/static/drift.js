// Whether a version's traffic, or a table, still looks like what it learned from.

import { badge, box, count, element, figures, labelled, memo, muted, percent, row, select, table } from "./dom.js";
import { useTables } from "./lists.js";
import { pending, picture, reworded } from "./messages.js";
import { local, redraw, use } from "./store.js";

const WINDOWS = [["hours 1", "The last hour's traffic"], ["hours 24", "The last day's traffic"], ["hours 168", "The last week's traffic"]];
const STATES = { ok: "No drift", drifted: "Drifted", too_few_rows: "Too few rows" };
const FEATURES = 30;

function report({ status, rows, detail, features, expected_accuracy: expected, expected_accuracy_assumes: assumes }) {
  const cells = (each) => [each.name, each.effect.toFixed(2), [each.status === "drifted" && badge("drifted", "alarm"), " ", each.detail]];
  return [
    figures("drift-figures", [[STATES[status], `on ${count(rows, "row")}`], [percent(expected), "Expected accuracy"]]),
    element("p", { id: "drift-detail" }, detail),
    muted(expected == null ? "" : "The expected accuracy assumes: ", reworded(assumes)),
    features.length > 0 && table("drift-list", "Columns", ["Column", "Effect", "What changed"], features.slice(0, FEATURES).map(cells)),
  ];
}

export function driftTab({ name, version }) {
  const [state, tables] = [local(`drift ${name}`, () => ({ source: "hours 24" })), useTables()];
  const [kind, value] = state.source.split(" ");
  const [query, every] = [{ version: version.version, [kind]: value }, kind === "hours" ? 10 : Infinity];
  const answer = use(["models", name, "drift"], query, { every, isFixed: true });
  const chooser = () => {
    const stored = (tables.data ?? []).map((each) => [`dataset ${each.name}`, `The table ${each.name}`]);
    const control = select({ id: "drift-source" }, [...WINDOWS, ...stored], state.source);
    control.onchange = () => {
      state.source = control.value;
      redraw();
    };
    return row(labelled("Set training beside", control));
  };
  return [
    memo("source", [state, tables.data], chooser),
    answer.data ? memo("report", [answer.data], () => report(answer.data)) : pending("drift-error", answer),
    answer.data?.rows > 0 && box("drift plot", "div", { className: "plots wide" }, picture("plot-drift", "Training beside these rows", ["models", name, "plots", "drift"], query, 3 * every)),
  ];
}
