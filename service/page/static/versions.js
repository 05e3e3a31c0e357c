// A model's versions: compare their curves, open one, promote or roll back.

import { api } from "./api.js";
import { drawCosts } from "./chart.js";
import { $, action, element, fillTable, percent, reporting } from "./dom.js";

const PAGE = 20;
const HEADS = ["Curve", "Version", "Algorithm", "Learning rate", "Training accuracy", "Made", "State"];

export async function showVersions(open, openModel, isLatest) {
  const { name } = open;
  const versions = [];
  const curves = new Map();
  const guarded = (work) => () => reporting("model-error", work);

  function draw() {
    const shown = [...curves.values()].toSorted((a, b) => b.version - a.version);
    const kinds = new Set(shown.map(({ cost }) => cost));
    const title = kinds.size === 1 ? `Cost: ${shown[0].cost}` : "Cost, as each algorithm measures it";
    drawCosts($("versions-chart"), shown, { title, log: $("log-axis").checked });
  }

  async function compare(version, isShown) {
    if (isShown) {
      const history = await api("GET", ["models", name, "cost-history"], { query: { version } });
      curves.set(version, { ...history, name: `version ${version}` });
    } else {
      curves.delete(version);
    }
    if (isLatest()) draw();
  }

  function cells({ version, live, source, algorithm, learning_rate, training_accuracy, created_at }) {
    const box = element("input", { type: "checkbox", checked: curves.has(version) });
    box.ariaLabel = `Show the curve of version ${version}`;
    box.onchange = guarded(() => compare(version, box.checked));
    const promote = guarded(async () => {
      await api("PUT", ["models", name, "live"], { json: { version } });
      await openModel(name);
    });
    const isOlder = version < (versions.find((other) => other.live)?.version ?? 0);
    return [
      box,
      version === open.version ? version : action(`Open ${version}`, guarded(() => openModel(name, version))),
      algorithm,
      learning_rate,
      percent(training_accuracy) + (source === "update" ? " of the new rows" : ""),
      new Date(created_at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }),
      live ? element("span", { className: "badge" }, "live") : action(isOlder ? "Roll back" : "Promote", promote),
    ];
  }

  async function showMore() {
    const query = { limit: PAGE, offset: versions.length };
    const page = await api("GET", ["models", name, "versions"], { query });
    if (!isLatest()) return;
    versions.push(...page.items);
    const rows = fillTable($("versions"), HEADS, versions.map(cells));
    rows[versions.findIndex(({ version }) => version === open.version)]?.setAttribute("aria-current", "true");
    $("more-versions").hidden = versions.length >= page.total;
  }

  $("log-axis").onchange = draw;
  $("more-versions").onclick = guarded(showMore);
  await compare(open.version, true);
  await showMore();
}
