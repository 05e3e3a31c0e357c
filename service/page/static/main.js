// Starts the page, and keeps it in step with its address.

import { address } from "./api.js";
import { listDatasets, openDataset } from "./data.js";
import { $, reporting } from "./dom.js";
import { description } from "./fields.js";
import { closeModel, listModels, openModel } from "./model.js";
import { recipeOf } from "./recipe.js";
import "./training.js";

async function open(name, number) {
  const [datasets, models] = await Promise.all([listDatasets(), listModels()]);
  if (!name) return closeModel();
  const version = await openModel(name, number ?? models.find((model) => model.name === name)?.version);
  if (!version) return;
  if (datasets.some((dataset) => dataset.name === version.dataset)) {
    await openDataset(version.dataset, { name, ...recipeOf(version) });
  }
  $("model").scrollIntoView();
}

function followAddress() {
  const wanted = new URLSearchParams(location.search);
  return reporting("page-error", () => open(wanted.get("model"), wanted.get("version")));
}

$("docs-link").href = address(["docs"]);
$("model-picker").onchange = ({ target }) => target.value && reporting("page-error", () => open(target.value));
$("tutorial").onclick = () =>
  reporting("data-error", async () => {
    const { examples } = description.paths["/models/{name}/train"].post.requestBody.content["application/json"];
    const recipe = examples.iris_tutorial.value;
    await openDataset(recipe.dataset, { name: "iris-tutorial", ...recipe });
    $("tuning").open = true;
    $("start").focus();
  });
window.onpopstate = followAddress;
await followAddress();
