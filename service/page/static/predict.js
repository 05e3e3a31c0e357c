// Step 4: a form from the model's input description, the answer and why, a file, and curl.

import { address, api, hasKey, request } from "./api.js";
import { $, element, option, percent, reporting, saveAs, showWarnings } from "./dom.js";

const REASONS = 8;

const shellQuoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function field(name, property) {
  if (!property.type.includes("string")) {
    const input = element("input", { type: "number", step: "any", value: property.examples[0] });
    input.title = property.description;
    return { name, control: input, read: () => (input.value === "" ? null : Number(input.value)) };
  }
  if (property["x-kind"]) {
    const input = element("input", { value: property.examples[0], title: property.description });
    return { name, control: input, read: () => input.value || null };
  }
  const choices = property.examples.map((value, at) => option(at, value ?? ""));
  const select = element("select", {}, choices, option("", "(no value)"));
  return { name, control: select, read: () => property.examples[select.value] ?? null };
}

export async function showPrediction(open, isLatest) {
  const { name, version } = open;
  const schema = await api("GET", ["models", name, "schema"], { query: { version } });
  if (!isLatest()) return;
  const fields = schema.required.map((feature) => field(feature, schema.properties[feature]));
  const readRow = () => Object.fromEntries(fields.map(({ name, read }) => [name, read()]));
  $("row-fields").replaceChildren(...fields.map(({ name, control }) => element("label", {}, name, control)));
  for (const id of ["answer", "predict-error", "score-status", "score-warnings", "score-error"]) {
    $(id).replaceChildren();
  }

  $("row-form").oninput = () => {
    const url = address(["models", name, "predict"], { version: open.live ? null : version });
    const parts = [
      `curl ${shellQuoted(url)}`,
      hasKey() && '-H "Authorization: Bearer $LINCLF_API_KEY"',
      "-H 'Content-Type: application/json'",
      `-d ${shellQuoted(JSON.stringify({ rows: [readRow()] }))}`,
    ];
    $("curl").textContent = parts.filter(Boolean).join(" \\\n  ");
    $("copy").textContent = "Copy the command";
    $("answer").replaceChildren();
  };
  $("row-form").oninput();
  $("row-form").onsubmit = (event) => {
    event.preventDefault();
    reporting("predict-error", async () => {
      const row = readRow();
      const include = ["contributions", ...(open.algorithm === "logistic" ? ["probabilities"] : [])];
      const options = { json: { rows: [row] }, query: { version, include } };
      showAnswer(await api("POST", ["models", name, "predict"], options), row, open.target);
    });
  };
  $("score-file").onchange = ({ target }) => {
    const [file] = target.files;
    target.value = "";
    if (file) reporting("score-error", () => scoreFile(name, version, file));
  };
  $("predict").hidden = false;
}

function showAnswer(answer, row, target) {
  const [label] = answer.labels;
  const winner = answer.classes.indexOf(label);
  const isTwoClasses = answer.classes.length === 2;
  // With two classes the one score speaks for the second, so it is turned round for the first.
  const sign = isTwoClasses && winner === 0 ? -1 : 1;
  const parts = isTwoClasses ? answer.contributions[0] : answer.contributions[0][winner];
  const features = Object.entries(parts).sort(([, a], [, b]) => Math.abs(b) - Math.abs(a));
  const others = features.splice(REASONS);
  const reasons = features.map(([name, value]) => [`${name} = ${row[name] ?? "(no value)"}`, value]);
  if (others.length) reasons.push([`${others.length} more together`, others.reduce((sum, [, x]) => sum + x, 0)]);
  reasons.push(["Bias", answer.bias[isTwoClasses ? 0 : winner]]);
  const reach = Math.max(...reasons.map(([, value]) => Math.abs(value))) || 1;

  const lines = reasons.flatMap(([text, value]) => {
    const [push, bar] = [sign * value, element("span")];
    bar.style[push > 0 ? "left" : "right"] = "50%";
    bar.style.width = `${(50 * Math.abs(push)) / reach}%`;
    return [
      element("span", {}, text),
      element("span", { className: `bar series-${push > 0 ? 2 : 4}` }, bar),
      element("span", {}, `${push > 0 ? "+" : ""}${push.toFixed(2)}`),
    ];
  });
  const chance = answer.probabilities && ` with probability ${percent(answer.probabilities[0][winner])}`;
  const warnings = element("ul", { className: "warnings" });
  showWarnings(warnings, answer.warnings);
  $("answer").replaceChildren(
    element("p", { className: "verdict" }, `${target}: `, element("strong", { id: "label" }, String(label)), element("small", {}, chance)),
    warnings,
    element("p", { className: "muted" }, "Bars to the right speak for this answer, and bars to the left against it."),
    element("div", { className: "reasons" }, lines),
  );
}

async function scoreFile(name, version, file) {
  const status = $("score-status");
  const onProgress = (share) => (status.textContent = share < 1 ? `Sending ${percent(share)}` : "Scoring…");
  const body = new FormData();
  body.append("file", file);
  showWarnings($("score-warnings"), []);
  const scored = await request("POST", ["models", name, "predict-csv"], { body, onProgress, query: { version } })
    .finally(() => (status.textContent = ""));
  const saved = `${file.name.replace(/\.[^.]*(\.gz)?$/, "")}-predictions.csv`;
  saveAs(scored.response, saved);
  status.textContent = `Saved as ${saved}`;
  showWarnings($("score-warnings"), JSON.parse(scored.getResponseHeader("X-Warnings")));
}

$("copy").onclick = async () => {
  try {
    await navigator.clipboard.writeText($("curl").textContent);
    $("copy").textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from pages on plain HTTP.
    getSelection().selectAllChildren($("curl"));
    $("copy").textContent = "Selected: press Ctrl+C";
  }
};
