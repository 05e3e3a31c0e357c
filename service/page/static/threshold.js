// Choosing a threshold by what it catches and what it costs.

import { action, box, element, figures, labelled, memo, muted, percent, row } from "./dom.js";
import { numberInput } from "./fields.js";
import { jobResult } from "./jobs.js";
import { failure, warningList } from "./messages.js";
import { evidenceOf } from "./overview.js";
import { go, local, redraw, task } from "./store.js";

const lowest = (steps, measure) => steps.indexOf(steps.toSorted((a, b) => measure(a) - measure(b))[0]);

export function thresholdTab({ name, costs, version, isLive }) {
  const [{ thresholds: steps }, , where] = evidenceOf(version);
  if (!steps) {
    const why = version.classes.length > 2 ? "A threshold needs two classes." : "Evaluate this version on a table first, under Versions.";
    return memo("no threshold", [why], () => muted(why));
  }
  const own = version.threshold ?? (version.algorithm === "logistic" ? 0.5 : 0);
  const state = local(`threshold ${name} ${version.version}`, () => ({ at: lowest(steps, ({ threshold }) => Math.abs(threshold - own)) }));
  const saving = task(`threshold ${name}`);
  const costOf = (step) => (costs.alarm ?? 0) * step.false_positives + (costs.miss ?? 0) * step.false_negatives;
  const step = steps[Math.min(state.at, steps.length - 1)];
  const [positive, threshold] = [`“${version.classes[1]}”`, +step.threshold.toPrecision(3)];

  const slider = local("slider", () => element("input", { id: "slider", type: "range", min: 0, ariaLabel: "Threshold" }));
  Object.assign(slider, { max: steps.length - 1, value: state.at, ariaValueText: String(threshold), oninput: () => (state.at = +slider.value) });
  const cost = (key, text) => labelled(text, numberInput({ value: costs[key] ?? "" }, (value) => (costs[key] = value)));
  const cheapest = () => {
    state.at = lowest(steps, costOf);
    redraw();
  };
  const save = () =>
    saving.run(async () => {
      const query = { version: version.version };
      const made = await jobResult(["models", name, "threshold"], { threshold: step.threshold, promote: isLive }, query);
      go({ model: name, tab: "threshold", version: made.live ? null : made.version }, { replace: true });
      return made;
    });
  const form = box("threshold", "div", {},
    memo("about", [version], () => muted(`A row is called ${positive} from the threshold up. This version's is ${+own.toPrecision(3)}. Measured ${where}.`)),
    slider,
    memo("caught", [step, costs.alarm, costs.miss], () =>
      figures("threshold-figures", [
        [String(threshold), "Threshold"],
        [percent(step.recall), `of ${positive} caught: ${step.true_positives}, and ${step.false_negatives} missed`],
        [percent(step.precision), `of the alarms are right, and ${step.false_positives} false`],
        [costOf(step).toLocaleString("en"), "Total cost"],
      ])),
    memo("costs", [costs], () => element("div", { className: "fields" }, cost("alarm", "Cost of a false alarm"), cost("miss", "Cost of a miss"))),
    memo("use", [step, saving.isBusy, isLive, costs.alarm, costs.miss], () =>
      row(action("Find the cheapest", cheapest, ""), Object.assign(action("Use this threshold", save, "primary"), { disabled: saving.isBusy }))));
  form.oninput = redraw;
  return [form, failure("threshold-error", saving), memo("saved", [saving.result], () => saving.result && warningList("changes", saving.result.warnings))];
}
