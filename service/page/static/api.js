// The public API, and the key that it may ask for.

// Relative to this file, so that the page works behind any path prefix.
const ROOT = new URL("..", import.meta.url);
const KEY_SLOT = `linclf-key ${ROOT.pathname}`;

// Why the server last refused the key, until another is given.
export const access = { refusal: null };
export const hasKey = () => sessionStorage.getItem(KEY_SLOT) !== null;

export function setKey(key) {
  sessionStorage.setItem(KEY_SLOT, key);
  access.refusal = null;
}

export function address(path, query = {}) {
  const url = new URL(path.map(encodeURIComponent).join("/"), ROOT);
  for (const [name, value] of Object.entries(query)) {
    for (const item of [value ?? []].flat()) url.searchParams.append(name, item);
  }
  return url.href;
}

const unreachable = () =>
  Object.assign(new Error("The server does not answer. Is it still running?"), { isPassing: true });

// XMLHttpRequest, because fetch cannot report an upload's progress.
function send(method, url, body, headers, onProgress) {
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    call.open(method, url);
    call.responseType = "blob";
    call.timeout = method === "GET" ? 300_000 : 0;
    for (const header of Object.entries(headers)) call.setRequestHeader(...header);
    if (onProgress) call.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    call.onload = () => resolve(call);
    call.onerror = call.ontimeout = () => reject(unreachable());
    call.send(body);
  });
}

export async function request(method, path, { query, json, body, onProgress } = {}) {
  const key = sessionStorage.getItem(KEY_SLOT);
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  if (json) headers["Content-Type"] = "application/json";
  const call = await send(method, address(path, query), json ? JSON.stringify(json) : body, headers, onProgress);
  if (call.status < 400) return call;
  const isProblem = call.response.type === "application/problem+json";
  const problem = isProblem ? JSON.parse(await call.response.text()) : {};
  const isKeyRefused = problem.code === "unauthorized" || problem.code === "forbidden";
  if (isKeyRefused && key === sessionStorage.getItem(KEY_SLOT)) access.refusal = problem.detail;
  const tooLarge = call.status === 413 && "A proxy in front of the server refuses a file of this size.";
  const message = problem.detail ?? (tooLarge || `The server answered ${call.status} ${call.statusText}.`);
  const isPassing = isKeyRefused || "retry_after" in problem || (!isProblem && call.status >= 500);
  throw Object.assign(new Error(message), { problem, isPassing });
}

export async function api(method, path, options) {
  const text = await (await request(method, path, options)).response.text();
  return text && JSON.parse(text);
}

export async function everything(path) {
  const items = new Map();
  for (let offset = 0, total = 1; offset < total; offset += 1000) {
    const page = await api("GET", path, { query: { limit: 1000, offset } });
    for (const item of page.items) items.set(item.name, item);
    total = page.total;
  }
  return [...items.values()];
}

export function fileBody(file) {
  const body = new FormData();
  body.append("file", file);
  return body;
}
