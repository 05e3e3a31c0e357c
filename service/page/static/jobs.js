// Jobs: those that are running, the list of all, and one in full.

import { api } from "./api.js";
import { drawCosts } from "./chart.js";
import { action, box, card, count, element, link, memo, moment, muted, row, shown, table } from "./dom.js";
import { alertBox, failure, pending, warningList } from "./messages.js";
import { local, place, redraw, refresh, task, use } from "./store.js";

const KINDS = {
  train: "Training", cross_validation: "Cross-validation", tune: "Tuning", update: "Update",
  evaluate: "Evaluation", threshold: "New threshold", compare: "Comparison",
};
const PAGE = 50;

export const isActive = ({ status }) => status === "queued" || status === "running";
const titleOf = ({ kind, model }) => KINDS[kind] + (model ? ` of ${model}` : "");

export function useJob(id) {
  const load = async (previous) => {
    const seen = previous?.status === "running" ? previous.costs : [];
    const job = await api("GET", ["jobs", id], { query: { costs_from: seen.length } });
    const goesOn = job.status === "running" && job.started_at === previous?.started_at;
    if (previous && isActive(previous) && !isActive(job)) refresh();
    if (goesOn || !seen.length) return { ...job, costs: seen.concat(job.costs) };
    return api("GET", ["jobs", id]);
  };
  return use(["jobs", id], {}, { load, isFixed: true, every: (job) => (isActive(job) ? 0.2 : Infinity) });
}

// Starts a job that has no view of its own, and waits for its result.
export async function jobResult(path, json, query = {}) {
  let job = await api("POST", path, { json, query: { ...query, wait: 1 } });
  while (isActive(job)) {
    job = await api("GET", ["jobs", job.id], { query: { wait: 5 } }).catch(async (error) => {
      if (!error.isPassing) throw error;
      return new Promise((resolve) => setTimeout(resolve, 1000, job));
    });
  }
  await refresh();
  if (!job.result) throw new Error(job.error?.detail ?? "It was cancelled.");
  return job.result;
}

function running(job, words) {
  const cancelling = task(`cancel ${job.id}`);
  const cancel = () => cancelling.run(() => api("POST", ["jobs", job.id, "cancel"]).then(refresh));
  const bar = local(`progress ${job.id}`, () => element("progress", { ariaLabel: titleOf(job) }));
  bar.value = job.progress;
  const button = memo(`cancel ${job.id}`, [], () => action("Cancel", cancel));
  return [box(`running ${job.id}`, "div", { className: "running" }, words, bar, button), failure(`cancel-error-${job.id}`, cancelling)];
}

// On every view, so that no run can end unseen.
export function activeJobs() {
  const lists = ["running", "queued"].map((status) => use(["jobs"], { status, limit: 5 }, { every: 1.5 }).data?.items ?? []);
  const jobs = [...new Map(lists.flat().map((job) => [job.id, job])).values()].filter(({ id }) => id !== place().job);
  const title = (job) => memo(`title ${job.id}`, [], () => link(titleOf(job), { job: job.id }));
  return jobs.length > 0 && card("active", null, jobs.map((job) => running(job, title(job))));
}

function ending(job, withRate) {
  const { result, error, status } = job;
  const state = (...words) => shown(element("p", { id: "job-status", role: "status" }, words));
  if (status === "cancelled") return state("Cancelled. Nothing was changed.");
  if (error) {
    const rate = withRate && error.suggested_learning_rate;
    return alertBox("job-error", error.detail, rate && action(`Train with the learning rate ${rate}`, () => withRate(rate)));
  }
  const made = result.weights && `Version ${result.version} ${result.live ? "went live" : "is stored, but not live"}, after ${count(result.epochs_run, "epoch")}. `;
  const figure = result.accuracy != null && `Accuracy ${(100 * result.accuracy).toFixed(1)}% on ${count(result.rows, "row")}. `;
  const open = job.model && link("Open the model", { model: job.model, version: result.live ? null : result.version });
  return [state(made || figure || "Done. ", open), warningList("job-warnings", result.warnings)];
}

export function jobPanel(answer, withRate) {
  const job = answer.data;
  if (!job) return pending("job-error", answer);
  const chart = local("job-chart", () => element("div", { id: "job-chart", className: "chart" }));
  memo("job costs", [job], () => drawCosts(chart, [{ costs: job.costs }], { log: job.error?.code === "diverged" }));
  if (!isActive(job)) return [memo("ending", [job], () => ending(job, withRate)), chart];
  const words = job.costs.length ? `Epoch ${job.costs.length.toLocaleString("en")}` : job.status === "queued" ? "Waiting for a worker…" : "Working…";
  return [running(job, memo("job status", [words], () => element("span", { id: "job-status" }, words))), chart];
}

export function jobView(id) {
  const answer = useJob(id);
  return card("job", answer.data ? titleOf(answer.data) : "Job", jobPanel(answer));
}

// A longer first page, since a second would repeat rows whenever a new one has come.
export function usePaged(path, size, every) {
  const paging = local(`paging ${path}`, () => ({ limit: size }));
  const load = () => api("GET", path, { query: { limit: paging.limit } });
  const answer = use(path, { paged: true }, { every, load });
  const showOlder = () => {
    paging.limit = Math.min(1000, paging.limit + size);
    answer.retry().then(redraw);
  };
  const hasMore = answer.data?.items.length < Math.min(answer.data?.total, 1000);
  return [answer, hasMore && memo(`older ${path}`, [], () => row(action("Show older", showOlder, "")))];
}

export function jobsView() {
  const [jobs, older] = usePaged(["jobs"], PAGE, 1.5);
  const cells = (job) => [link(titleOf(job), { job: job.id }), job.status, moment(job.created_at)];
  const list = () => (jobs.data.total ? table("job-list", "Jobs", ["Job", "State", "Asked"], jobs.data.items.map(cells)) : muted("No jobs yet."));
  const shownPart = JSON.stringify(jobs.data?.items.map(({ id, status }) => id + status));
  return card("jobs", "Jobs", jobs.data ? memo("jobs", [shownPart], list) : pending("jobs-error", jobs), older);
}
