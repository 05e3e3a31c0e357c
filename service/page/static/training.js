// Step 2's job: start it, watch its cost, cancel it, and recover from divergence.

import { api, runJob } from "./api.js";
import { drawCosts } from "./chart.js";
import { $, action, count, reporting } from "./dom.js";
import { listModels, openModel } from "./model.js";
import { hyperparameters, readRecipe } from "./recipe.js";

function setBusy(isBusy) {
  $("start").disabled = isBusy;
  $("cancel").hidden = $("job-progress").hidden = !isBusy;
  $(isBusy ? "cancel" : "start").focus({ preventScroll: true });
}

function showProgress(job) {
  $("cancel").onclick = () => reporting("train-error", () => api("POST", ["jobs", job.id, "cancel"]));
  $("job-progress").value = job.progress;
  $("job-status").textContent = job.costs.length
    ? `Epoch ${job.costs.length.toLocaleString("en")}`
    : { queued: "Waiting for a worker…", running: "Preparing the rows…" }[job.status];
  drawCosts($("job-chart"), [{ costs: job.costs }]);
}

async function train() {
  const name = $("model-name").value.trim();
  let job;
  setBusy(true);
  try {
    job = await runJob(["models", name, "train"], { json: readRecipe() }, showProgress);
  } catch (error) {
    if (!(job = error.problem?.job)) throw error;
  } finally {
    setBusy(false);
    $("job-status").textContent = "";
  }
  const rate = job.error?.suggested_learning_rate;
  drawCosts($("job-chart"), [{ costs: job.costs }], { log: Boolean(rate) });
  if (job.status === "cancelled") $("job-status").textContent = "Cancelled. Nothing was changed.";
  if (job.error) {
    $("train-error").replaceChildren(job.error.detail);
    if (rate) $("train-error").append(action(`Train with learning_rate ${rate}`, () => retry(rate)));
  }
  if (job.result) {
    const { version, epochs_run: epochs } = job.result;
    $("job-status").textContent = `Version ${version} is live, after ${count(epochs, "epoch")}.`;
    await listModels();
    await openModel(name);
    $("model-title").focus({ preventScroll: true });
    $("model").scrollIntoView({ behavior: "smooth" });
  }
}

function retry(rate) {
  hyperparameters.write({ ...hyperparameters.read(), learning_rate: rate });
  $("recipe").requestSubmit();
}

$("recipe").onsubmit = (event) => {
  event.preventDefault();
  reporting("train-error", train);
};
