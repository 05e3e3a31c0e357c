// One row's label, the other classes, and what spoke for it.

import { element, muted, percent } from "./dom.js";
import { warningList } from "./messages.js";

const REASONS = 8;
const CLASSES = 6;

function spelled(name, cell, property) {
  const filled = property["x-filled-in"];
  return `${name} = ${String(cell ?? (filled == null ? "(no value)" : `${filled} (filled in)`)).slice(0, 60)}`;
}

function otherClasses({ classes, probabilities, scores }, winner) {
  const [values, spell] = probabilities ? [probabilities[0], percent] : [scores[0], (score) => score.toFixed(2)];
  if (!Array.isArray(values)) return null;
  const ranked = [...classes.keys()].filter((at) => at !== winner).sort((a, b) => values[b] - values[a]);
  return muted(`Then: ${ranked.slice(0, CLASSES).map((at) => `${classes[at]} ${spell(values[at])}`).join(", ")}.`);
}

export function explanation(answer, cells, target, properties) {
  const [label] = answer.labels;
  const winner = answer.classes.indexOf(label);
  const isTwoClasses = answer.classes.length === 2;
  // With two classes the one score speaks for the second, so it is turned round for the first.
  const sign = isTwoClasses && winner === 0 ? -1 : 1;
  const parts = isTwoClasses ? answer.contributions[0] : answer.contributions[0][winner];
  const features = Object.entries(parts).sort(([, a], [, b]) => Math.abs(b) - Math.abs(a));
  const others = features.splice(REASONS);
  const reasons = features.map(([name, value]) => [spelled(name, cells[name], properties[name]), value]);
  if (others.length) reasons.push([`${others.length} more together`, others.reduce((sum, [, x]) => sum + x, 0)]);
  reasons.push(["Bias", answer.bias[isTwoClasses ? 0 : winner]]);
  const reach = Math.max(...reasons.map(([, value]) => Math.abs(value))) || 1;

  const lines = reasons.map(([text, value]) => {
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
  const words = answer.words?.[0].map(({ word }) => word).join(", ");
  return element("div", {},
    element("p", { className: "verdict" }, `${target}: `, element("strong", { id: "label" }, String(label)), element("small", {}, chance)),
    otherClasses(answer, winner),
    warningList("answer-warnings", answer.warnings),
    words && muted(`The words that spoke for it: ${words}.`),
    muted("Bars to the right speak for this answer, and bars to the left against it."),
    element("div", { className: "reasons" }, lines));
}
