// The public API, and the key that it may ask for.

import { $ } from "./dom.js";

// Relative to this file, so that the page works behind any path prefix.
const ROOT = new URL("..", import.meta.url);
const KEY_SLOT = `linclf-key ${ROOT.pathname}`;
const POLL_SECONDS = 0.25;

export const hasKey = () => sessionStorage.getItem(KEY_SLOT) !== null;

export function address(path, query = {}) {
  const url = new URL(path.map(encodeURIComponent).join("/"), ROOT);
  for (const [name, value] of Object.entries(query)) {
    for (const item of [value ?? []].flat()) url.searchParams.append(name, item);
  }
  return url.href;
}

let asking = null;

function askForKey(reason) {
  asking ??= new Promise((resolve, reject) => {
    const dialog = $("key-dialog");
    $("key-reason").textContent = reason;
    $("key").value = dialog.returnValue = "";
    dialog.onclose = () => {
      asking = null;
      if (!dialog.returnValue) return reject(new Error(reason));
      sessionStorage.setItem(KEY_SLOT, $("key").value.trim());
      resolve();
    };
    dialog.showModal();
  });
  return asking;
}

// XMLHttpRequest, because fetch cannot report an upload's progress.
function send(method, url, body, headers, onProgress) {
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    call.open(method, url);
    call.responseType = "blob";
    for (const header of Object.entries(headers)) call.setRequestHeader(...header);
    if (onProgress) call.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    call.onload = () => resolve(call);
    call.onerror = () => reject(new Error("The server does not answer. Is it still running?"));
    call.send(body);
  });
}

export async function request(method, path, options = {}) {
  const { query, json, body, onProgress } = options;
  const headers = { ...options.headers };
  const key = sessionStorage.getItem(KEY_SLOT);
  if (key) headers.Authorization = `Bearer ${key}`;
  if (json) headers["Content-Type"] = "application/json";
  const content = json ? JSON.stringify(json) : body;
  const call = await send(method, address(path, query), content, headers, onProgress);
  if (call.status < 400) return call;
  const isProblem = call.response.type === "application/problem+json";
  const problem = isProblem ? JSON.parse(await call.response.text()) : {};
  if (problem.code === "unauthorized" || problem.code === "forbidden") {
    if (key === sessionStorage.getItem(KEY_SLOT)) await askForKey(problem.detail);
    return request(method, path, options);
  }
  const message = problem.detail ?? `The server answered ${call.status} ${call.statusText}.`;
  throw Object.assign(new Error(message), { problem });
}

export async function api(method, path, options) {
  return JSON.parse(await (await request(method, path, options)).response.text());
}

export async function everything(path) {
  const items = [];
  for (let total = 1; items.length < total; ) {
    const page = await api("GET", path, { query: { limit: 1000, offset: items.length } });
    items.push(...page.items);
    total = page.items.length ? page.total : 0;
  }
  return items;
}

// Starts a job and follows it to its end, calling `onChange` with all its costs so far.
export async function runJob(path, options, onChange = () => {}) {
  let job = await api("POST", path, { ...options, query: { wait: 0 } });
  while (job.status === "queued" || job.status === "running") {
    onChange(job);
    const seen = job.costs;
    const query = { wait: POLL_SECONDS, costs_from: seen.length };
    job = await api("GET", ["jobs", job.id], { query });
    job.costs = job.status === "queued" ? [] : seen.concat(job.costs);
  }
  return job;
}
