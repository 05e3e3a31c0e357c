// A model's versions by their held-out figure: judge them on a table, promote or roll back.

import { api } from "./api.js";
import { drawCosts } from "./chart.js";
import { action, badge, checkbox, count, element, labelled, link, memo, moment, muted, percent, row, select, shown, table } from "./dom.js";
import { jobResult, usePaged } from "./jobs.js";
import { heldOutFigure, useTables } from "./lists.js";
import { failure, pending, warningList } from "./messages.js";
import { local, redraw, refresh, task, use } from "./store.js";

const PAGE = 20;
const HEADS = ["Version", "State", "Held-out accuracy", "Judge", "Curve", "Algorithm", "From", "Made"];

function comparison({ versions: [first, second], metric, better, interval, rows, dataset, warnings }) {
  const figure = (each) => `version ${each.version} has ${each[metric].toFixed(3)}`;
  const verdict = better ? `Version ${better} is better.` : "Neither is clearly better.";
  const words = ` By ${metric.replace("_", " ")} on ${count(rows, "row")} of ${dataset}, ${figure(first)} and ${figure(second)}.`;
  const sure = ` The difference is between ${interval.map((end) => end.toFixed(3)).join(" and ")}, with 95% confidence.`;
  return [element("p", {}, element("strong", {}, verdict), words, sure), warningList("judged-warnings", warnings)];
}

const evaluation = ({ version, accuracy, majority_accuracy: majority, rows, dataset, warnings }) => [
  element("p", {}, `Version ${version} is right on ${percent(accuracy)} of ${count(rows, "row")} of ${dataset}, where the baseline has ${percent(majority)}.`),
  warningList("judged-warnings", warnings),
];

function curves(name, state) {
  const histories = [...(state.curves ?? [])].sort((a, b) => b - a).map((version) => use(["models", name, "cost-history"], { version }, { isFixed: true }).data);
  const chart = local("versions-chart", () => element("div", { id: "versions-chart", className: "chart" }));
  memo("curves", [state.isLog, ...histories], () => {
    const lines = histories.filter(Boolean).map((history) => ({ ...history, name: `version ${history.version}`, colour: history.version - 1 }));
    const title = new Set(lines.map(({ cost }) => cost)).size === 1 ? `Cost: ${lines[0].cost}` : "Cost, as each algorithm measures it";
    drawCosts(chart, lines, { title, log: state.isLog });
  });
  const onchange = ({ target }) => {
    state.isLog = target.checked;
    redraw();
  };
  return [chart, memo("log", [state], () => checkbox("Logarithmic cost axis", { id: "log-axis", onchange }))];
}

export function versionsTab({ name, version: open, liveNumber }) {
  const [[versions, older], tables] = [usePaged(["models", name, "versions"], PAGE, 2), useTables()];
  const [judging, promoting] = [task(`judge ${name}`), task(`promote ${name}`)];
  const state = local(`versions ${name}`, () => ({}));
  if (open) state.curves ??= new Set([open.version]);
  if (!versions.data) return pending("versions-error", versions);
  const judge = (route, json, query, describe) => () =>
    judging.run(async () => {
      if (!state.dataset) throw new Error("First choose a labelled table under “Judge on”.");
      return describe(await jobResult(["models", name, route], { dataset: state.dataset, ...json }, query));
    });
  const promote = (version) => () =>
    promoting.run(async () => {
      const { changes } = await api("PUT", ["models", name, "live"], { json: { version } });
      await refresh();
      return changes;
    });
  const cells = (each) => {
    const { version, live } = each;
    const curve = element("input", { type: "checkbox", checked: Boolean(state.curves?.has(version)), ariaLabel: `Show the curve of version ${version}` });
    curve.onchange = () => {
      state.curves ??= new Set();
      state.curves[curve.checked ? "add" : "delete"](version);
      redraw();
    };
    return [
      link(String(version), { model: name, version: live ? null : version }),
      live ? badge("live") : action(version < liveNumber ? "Roll back" : "Promote", promote(version)),
      heldOutFigure(each),
      [action("Evaluate", judge("evaluate", {}, { version }, evaluation)), " ",
        !live && liveNumber && action("Compare with live", judge("compare", { versions: [liveNumber, version] }, {}, comparison))],
      curve, each.algorithm, `${each.source}, ${each.dataset ?? "no table"}`, moment(each.created_at),
    ];
  };
  const chooser = () => {
    const control = select({ id: "judge-on" }, [["", "Choose a table…"], ...(tables.data ?? []).map((each) => each.name)], state.dataset);
    control.onchange = () => {
      state.dataset = control.value;
      judging.clear();
    };
    return row(labelled("Judge on", control));
  };
  return [
    memo("judge on", [state, tables.data], chooser),
    memo("versions", [versions.data, liveNumber, state.curves], () => table("versions", "Versions", HEADS, versions.data.items.map(cells))),
    older,
    judging.isBusy && memo("judging", [], () => muted("Judging…")),
    memo("judged", [judging.result], () => judging.result && shown(element("div", { id: "judged" }, judging.result))),
    memo("changes", [promoting.result], () => promoting.result && shown(warningList("changes", promoting.result))),
    failure("judge-error", judging),
    failure("promote-error", promoting),
    curves(name, state),
  ];
}
