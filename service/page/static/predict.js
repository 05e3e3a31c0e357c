// A form from the model's input description, the answer and why, curl, and scoring a file.

import { address, api, hasKey, request } from "./api.js";
import { action, box, element, labelled, memo, muted, option, row, saveAs, shown } from "./dom.js";
import { explanation } from "./explanation.js";
import { plainNumber } from "./fields.js";
import { fileTask, readingOptions, sendingBar } from "./files.js";
import { failure, pending, warningList } from "./messages.js";
import { go, place, redraw, refresh, task, use } from "./store.js";

const shellQuoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

// What is more than a plain number goes as it was typed, for the model to read or to refuse.
const cellOf = (text, property) => (text.trim() === "" ? null : property.type.includes("string") ? text : (plainNumber(text) ?? text));

function field(name, property, typed, at) {
  const kind = property["x-kind"] ?? (property.type.includes("string") ? "category" : "number");
  const control = element(kind === "text" ? "textarea" : "input", { title: property.description, autocomplete: "off" });
  control.value = typed.get(name) ?? property.examples[0] ?? "";
  control.oninput = () => typed.set(name, control.value);
  if (kind === "number") control.inputMode = "decimal";
  if (kind === "date") control.placeholder = "2024-01-31 14:30";
  const label = Object.assign(labelled(name, control), { className: kind });
  if (kind !== "category") return label;
  // Training's categories are offered, and any other can be typed.
  control.setAttribute("list", `levels-${at}`);
  return [label, element("datalist", { id: `levels-${at}` }, property.examples.map((level) => option(level ?? "")))];
}

function curl(name, version, cells) {
  const parts = [
    `curl ${shellQuoted(address(["models", name, "predict"], { version }))}`,
    hasKey() && '-H "Authorization: Bearer $LINCLF_API_KEY"',
    "-H 'Content-Type: application/json'",
    `-d ${shellQuoted(JSON.stringify({ rows: [cells] }))}`,
  ];
  const command = element("pre", { id: "curl", tabIndex: 0 }, parts.filter(Boolean).join(" \\\n  "));
  const copy = async ({ target }) => {
    try {
      await navigator.clipboard.writeText(command.textContent);
      target.textContent = "Copied";
    } catch {
      // Browsers keep the clipboard from pages on plain HTTP.
      getSelection().selectAllChildren(command);
      target.textContent = "Selected: press Ctrl+C";
    }
  };
  return [element("h3", {}, "The same call from a terminal"), command, row(action("Copy the command", copy, ""))];
}

// A file that is dropped on any tab of a model is scored.
export function scoringTask(name, version) {
  return fileTask("score-file", async (file, { query, ...sending }) => {
    go({ ...place(), tab: "predict" }, { replace: true });
    const scored = await request("POST", ["models", name, "predict-csv"], { ...sending, query: { ...query, version } });
    const suffix = /\.(\w+)"/.exec(scored.getResponseHeader("Content-Disposition"))[1];
    const saved = `${file.name.replace(/\.[^.]*(\.gz)?$/, "")}-predictions.${suffix}`;
    saveAs(scored.response, saved);
    return { name, saved, version: scored.getResponseHeader("X-Model-Version"), warnings: JSON.parse(scored.getResponseHeader("X-Warnings")) };
  });
}

function fileScoring({ name, scoring, description }) {
  const done = scoring.result?.name === name && scoring.result;
  return [
    memo("score", [scoring.own], () => [element("h3", {}, "A whole file"), row(element("label", { className: "button" }, "Score a file", scoring.own.input), element("span", { className: "muted" }, "or drop one here"))]),
    sendingBar("scoring", scoring),
    memo("scored", [done], () => done && [shown(element("p", { id: "score-status", role: "status" }, `Saved as ${done.saved}, by version ${done.version}.`)), warningList("score-warnings", done.warnings)]),
    failure("score-error", scoring),
    readingOptions("score-reading", scoring, description),
  ];
}

export function predictTab(open) {
  const { name, version, typed } = open;
  const schema = use(["models", name, "schema"], { version: version.version }, { isFixed: true });
  if (!schema.data) return pending("predict-error", schema);
  const { required, properties } = schema.data;
  const text = (feature) => typed.get(feature) ?? String(properties[feature].examples[0] ?? "");
  const cells = Object.fromEntries(required.map((feature) => [feature, cellOf(text(feature), properties[feature])]));
  // An answer belongs to one row and one version, and goes when either changes.
  const asked = JSON.stringify([name, version.version, cells]);
  const [predicting, pinned] = [task(`predict ${asked}`), place().version];
  const predict = async () => {
    const include = ["contributions", version.algorithm === "logistic" ? "probabilities" : "scores"];
    const answer = await api("POST", ["models", name, "predict"], { json: { rows: [cells] }, query: { version: pinned, include } });
    if (answer.version === version.version) return answer;
    await refresh();
    throw new Error(`Version ${answer.version} is live now. Press Predict again.`);
  };
  const form = box("row-form", "form", { id: "row-form" },
    memo("row fields", [schema.data], () => element("div", { id: "row-fields", className: "fields compact" }, required.map((feature, at) => field(feature, properties[feature], typed, at)))),
    memo("row button", [], () => row(element("button", { className: "primary" }, "Predict"), muted("An empty field is filled in as in training."))));
  form.oninput = redraw;
  form.onsubmit = (event) => {
    event.preventDefault();
    predicting.run(predict);
  };
  return [
    form,
    failure("predict-error", predicting),
    box("answer", "div", { id: "answer", ariaLive: "polite" }, memo("answer", [predicting.result], () => predicting.result && shown(explanation(predicting.result, cells, version.target, properties)))),
    memo("curl", [asked, pinned], () => curl(name, pinned, cells)),
    fileScoring(open),
  ];
}
