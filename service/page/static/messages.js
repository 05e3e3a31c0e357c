// The server's errors and warnings, in the words of this page's controls.

import { request } from "./api.js";
import { action, element, memo, muted, shown } from "./dom.js";
import { use } from "./store.js";

const CONTROLS = {
  target: "Column to predict",
  features: "Features",
  exclude: "Features",
  classes: "Classes",
  categorical: "Kind",
  kind: "Kind",
  group_by: "Keep groups together by",
  order_by: "Test on later rows by",
  weight: "Row weights",
  folds: "Measure on held-out folds",
  threshold: "Threshold",
  compare_on: "Compare",
  evaluate: "Evaluate",
  name: "Name",
};
// A sentence that sends the reader to a route.
const ABOUT_ROUTES = /(?<=^|\. )[^.]*(?:\b(?:GET|PUT|POST)\b|[ (]\/(?:docs|versions)|\?version=)[^.]*\./g;

export const controlName = (name) => CONTROLS[name] ?? name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

export const reworded = (message) =>
  message
    .replace(ABOUT_ROUTES, "")
    .replace(/, such as \{[^}]*\}/, "")
    .replace(/\b(put|list|name) (it|them) in `exclude`/gi, "untick $2 under “Features”")
    .replace(/`([a-z_0-9]+)`/g, (_, name) => `“${controlName(name)}”`)
    .trim() || message;

export const warningList = (id, warnings) =>
  element("ul", { id, className: "warnings" }, warnings.map((warning) => element("li", {}, reworded(warning))));

export const alertBox = (id, words, ...ways) =>
  shown(element("div", { id, className: "error", role: "alert" }, reworded(words), ways));

// A task's failure, with the `ways` on from it.
export const failure = (id, { error }, ways = () => []) =>
  memo(`failure ${id}`, [error], () => error && alertBox(id, error.message, ways(error)));

// What stands in the place of an answer that has not come.
export const pending = (id, { error, retry }) =>
  memo(`pending ${id}`, [error?.message], () =>
    error ? element("div", { id, className: "error", role: "alert" }, reworded(error.message), action("Try again", retry)) : muted("Loading…"),
  );

export function picture(id, alt, path, query, every) {
  const load = async (previous) => {
    const { response } = await request("GET", path, { query });
    setTimeout(() => URL.revokeObjectURL(previous), 5000);
    return URL.createObjectURL(response);
  };
  const answer = use(path, query, { load, every, isFixed: true });
  answer.forget = () => URL.revokeObjectURL(answer.data);
  const { data: src, error } = answer;
  return memo(id, [src, error], () =>
    element("figure", { id }, src ? element("img", { src, alt }) : error ? reworded(error.message) : "Drawing…"),
  );
}
