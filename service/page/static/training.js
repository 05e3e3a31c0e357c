// Training on a table: the form, a question before another model is displaced, and the run.

import { api } from "./api.js";
import { action, box, card, element, memo } from "./dom.js";
import { draftOf, fitTo, newDraft, requestOf } from "./draft.js";
import { isActive, jobPanel, useJob } from "./jobs.js";
import { freeName, useModels } from "./lists.js";
import { failure, pending } from "./messages.js";
import { recipeFields } from "./recipe.js";
import { go, local, place, redraw, refresh, task, use } from "./store.js";

function firstDraft(description, dataset, version) {
  if (version) return draftOf(version);
  if (place().recipe !== "tutorial") return newDraft(dataset.name);
  const { examples } = description.paths["/models/{name}/train"].post.requestBody.content["application/json"];
  return newDraft("iris-tutorial", examples.iris_tutorial.value);
}

async function refuseAnotherTarget({ name, target, promote }) {
  const live = await api("GET", ["models", name]).catch((error) => {
    if (error.problem?.status !== 404) throw error;
  });
  if (live && live.target !== target && (promote ?? true) === true) {
    const question = `The live model ${name} predicts “${live.target}”. Should its callers get “${target}” instead?`;
    throw Object.assign(new Error(question), { isQuestion: true });
  }
}

export function trainingCard(description, dataset) {
  const { model, version, recipe, job: jobId } = place();
  const origin = model && use(["models", model], { version }, { isFixed: true });
  if (origin && !origin.data) return card("train", "Train a model", pending("recipe-error", origin));
  const [{ schemas }, models, key] = [description.components, useModels(), [dataset.name, model, version, recipe].join(" ")];
  const draft = local(`draft ${key}`, () => firstDraft(description, dataset, origin?.data));
  memo("fitted", [draft, dataset], () => fitTo(draft, dataset));
  const [starting, run, job] = [task(`train ${key}`), local(`run ${key}`), jobId && useJob(jobId)];

  const train = (isSure = false) => {
    Object.assign(run, { isCancelled: false, isWatched: true });
    const json = requestOf(draft, dataset, schemas.Hyperparameters.properties);
    starting.run(async () => {
      go({ ...place(), job: null }, { replace: true });
      if (!isSure) await refuseAnotherTarget(draft);
      if (run.isCancelled) return;
      const started = await api("POST", ["models", draft.name, "train"], { json, query: { wait: 0 } }).catch((error) => {
        if (!error.problem?.job) throw error;
        return error.problem.job;
      });
      if (run.isCancelled) await api("POST", ["jobs", started.id, "cancel"]);
      if (place().table === dataset.name) go({ ...place(), job: started.id }, { replace: true });
      refresh();
    });
  };
  const answers = ({ isQuestion }) => {
    const other = freeName(`${draft.name}-${draft.target}`.replace(/[^\p{L}\p{N}._-]+/gu, "-").slice(0, 60), models.data ?? []);
    const rename = () => {
      Object.assign(draft, { name: other, renames: {} });
      train();
    };
    return isQuestion ? [action(`No, name this one ${other}`, rename), action("Yes, replace it", () => train(true))] : [];
  };
  const withRate = (rate) => {
    draft.hyperparameters = { ...draft.hyperparameters, learning_rate: rate };
    train(true);
  };

  // The page moves on to a new live version, unless the user has gone on to other things.
  const result = job?.data?.result;
  if (result?.live && run.isWatched && !result.changes.length) go({ model: result.name });
  const start = local("start", () => element("button", { id: "start", className: "primary" }, "Train"));
  start.disabled = starting.isBusy || Boolean(job?.data && isActive(job.data));
  if (recipe) memo("focus", [draft], () => requestAnimationFrame(() => start.focus()));
  const stop = memo("stop", [run], () => action("Cancel", () => (run.isCancelled = true), ""));
  const form = box("recipe", "form", { id: "recipe" }, recipeFields(draft, dataset, schemas), box("buttons", "div", { className: "row" }, start, starting.isBusy && stop));
  form.onsubmit = (event) => {
    event.preventDefault();
    train();
  };
  form.oninput = form.onchange = () => {
    run.isWatched = false;
    redraw();
  };
  return card("train", "Train a model", form, failure("train-error", starting, answers), job && jobPanel(job, withRate));
}
