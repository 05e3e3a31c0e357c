// All that the page knows. The server's answers fill it, and the views are drawn from it.
//
// An answer is kept under the request that it answers, so a late one cannot show under other
// inputs. Whatever a drawing does not ask for is forgotten.

import { access, address, api } from "./api.js";

const TICK_MS = 300;
let draw = () => {};
let isScheduled = false;
let kept = new Map();
let earlier = new Map();

export function redraw() {
  if (isScheduled) return;
  isScheduled = true;
  queueMicrotask(() => {
    isScheduled = false;
    [earlier, kept] = [kept, new Map()];
    draw();
    for (const [key, entry] of earlier) if (!kept.has(key)) entry.forget?.();
  });
}

// The same object for as long as every drawing asks for it by this key.
export function local(key, make = () => ({})) {
  if (!kept.has(key)) kept.set(key, earlier.get(key) ?? make());
  return kept.get(key);
}

async function fill(entry) {
  const turn = ++entry.turn;
  Object.assign(entry, { isLoading: true, askedAt: Date.now() });
  let change;
  try {
    const data = await entry.load(entry.data);
    // The same answer stays the same object, so nothing that was built from it is built again.
    change = { data: JSON.stringify(data) === JSON.stringify(entry.data) ? entry.data : data, error: null };
  } catch (error) {
    change = error.isPassing ? { error } : { error, data: undefined };
  }
  if (turn !== entry.turn) return;
  Object.assign(entry, change, { isLoading: false });
  redraw();
}

// `{data, error}` of a GET. `every` is how many seconds it stays true, or a function of the data.
export function use(path, query = {}, { every = Infinity, load, isFixed = false } = {}) {
  const entry = local(address(path, query), () => ({ turn: 0, isFixed }));
  entry.every = typeof every !== "function" ? every : entry.data ? every(entry.data) : Infinity;
  entry.load = load ?? (() => api("GET", path, { query }));
  entry.retry = () => fill(entry);
  if (!entry.turn) fill(entry);
  return entry;
}

const answers = () => [...kept.values()].filter((entry) => entry.turn);
export const isOffline = () => answers().some((entry) => entry.error?.isPassing && entry.data);

// After a change: answers that are on their way may be from before it.
export async function refresh() {
  await Promise.all(answers().filter((entry) => !entry.isFixed || entry.error).map(fill));
}

// Something that the user starts: its `result` or `error`, and whether it `isBusy`.
export function task(key) {
  const state = local(`task ${key}`, () => ({ runs: 0 }));
  state.run = async (work) => {
    const run = ++state.runs;
    Object.assign(state, { isBusy: true, result: undefined, error: null });
    redraw();
    const outcome = await Promise.resolve().then(work).then((result) => ({ result }), (error) => ({ error }));
    if (run === state.runs) Object.assign(state, outcome, { isBusy: false });
    redraw();
  };
  state.clear = () => {
    Object.assign(state, { runs: state.runs + 1, isBusy: false, result: undefined, error: null });
    redraw();
  };
  return state;
}

export const place = () => Object.fromEntries(new URLSearchParams(location.search));

export function href(wanted) {
  const given = Object.entries(wanted).filter(([, value]) => value != null);
  return location.pathname + (given.length ? `?${new URLSearchParams(given)}` : "");
}

export function go(wanted, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", href(wanted));
  if (!replace) scrollTo(0, 0);
  redraw();
}

export function start(drawPage) {
  draw = drawPage;
  window.onpopstate = redraw;
  window.onfocus = window.ononline = refresh;
  setInterval(() => {
    for (const entry of document.hidden || access.refusal ? [] : answers()) {
      const seconds = entry.error?.isPassing ? 1 : entry.every;
      if (!entry.isLoading && Date.now() - entry.askedAt > 1000 * seconds) fill(entry);
    }
  }, TICK_MS);
  redraw();
}
