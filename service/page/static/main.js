// Draws the view that the address names.

import { access, address, setKey } from "./api.js";
import { action, card, element, fill, link, memo } from "./dom.js";
import { useDescription } from "./fields.js";
import { activeJobs, jobsView, jobView } from "./jobs.js";
import { modelsView, tablesView, uploadState, uploadTask } from "./lists.js";
import { pending } from "./messages.js";
import { modelView } from "./model.js";
import { isOffline, place, refresh, start } from "./store.js";
import { tableView } from "./table.js";

const $ = (id) => document.getElementById(id);
const notice = (id, ...words) => element("div", { id, className: "error", role: "alert" }, words);

function askForKey() {
  const dialog = $("key-dialog");
  $("key-reason").textContent = access.refusal;
  $("key").value = dialog.returnValue = "";
  dialog.onclose = () => {
    if (!dialog.returnValue) return;
    setKey($("key").value.trim());
    wasAsked = false;
    refresh();
  };
  if (!dialog.open) dialog.showModal();
}

function view(description) {
  const { table, model, job, view } = place();
  if (table) return tableView(description, table);
  if (model) return modelView(description, model);
  if (!(job || view)) return tablesView(description);
  const upload = uploadTask();
  const dropped = (upload.isBusy || upload.error) && card("data", "Bring a table", uploadState(upload, description));
  return [dropped, job ? jobView(job) : view === "jobs" ? jobsView() : modelsView()];
}

let wasAsked = false;

function draw() {
  const { table, model, job, view: wanted } = place();
  const current = table ? "tables" : model ? "models" : job ? "jobs" : (wanted ?? "tables");
  const views = Object.entries({ Tables: {}, Models: { view: "models" }, Jobs: { view: "jobs" } });
  fill($("views"), memo("views", [current], () => views.map(([text, to]) => link(text, to, text.toLowerCase() === current))));
  document.title = [table ?? model, "linclf"].filter(Boolean).join(" · ");
  const description = useDescription();
  const content = [activeJobs(), description.data ? view(description.data) : pending("page-error", description)];
  if (access.refusal && !wasAsked) {
    wasAsked = true;
    askForKey();
  }
  const locked = access.refusal && memo("locked", [], () => notice("locked", "This server needs its API key.", action("Enter the key", askForKey)));
  const offline = isOffline() && memo("offline", [], () => notice("offline", "The server does not answer, so this may be out of date. Trying again…"));
  fill($("main"), locked || [offline, content]);
}

$("docs-link").href = address(["docs"]);
start(draw);
