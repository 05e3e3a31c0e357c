// One model: which version is shown, and its tabs.

import { api } from "./api.js";
import { badge, box, card, element, link, memo } from "./dom.js";
import { driftTab } from "./drift.js";
import { useModels } from "./lists.js";
import { pending } from "./messages.js";
import { overviewTab } from "./overview.js";
import { predictTab, scoringTask } from "./predict.js";
import { deletion } from "./questions.js";
import { go, local, place, use } from "./store.js";
import { thresholdTab } from "./threshold.js";
import { versionsTab } from "./versions.js";

const TABS = { overview: overviewTab, predict: predictTab, threshold: thresholdTab, versions: versionsTab, drift: driftTab };

export function modelView(description, name) {
  const models = useModels();
  // What the user has typed outlasts a change of tab or of version.
  const input = local(`input ${name}`, () => ({ typed: new Map(), costs: { alarm: 1, miss: 1 } }));
  if (!models.data) return card("model", name, pending("model-error", models));
  const listed = models.data.find((model) => model.name === name);
  const [liveNumber, { version: wanted, tab = "overview" }] = [listed?.live ? listed.version : null, place()];
  const number = wanted ?? listed?.version;
  // With no such model in the list, the server says why. It may also have only just been made.
  const answer = use(["models", name], { version: number }, { every: listed ? Infinity : 1.5 });
  const version = answer.data;
  const isLive = version?.version === liveNumber;
  const open = { name, version, isLive, liveNumber, description, ...input, scoring: scoringTask(name, number) };
  const heading = memo("heading", [name, number, isLive, Boolean(version)], () =>
    element("h2", { id: "model-heading" }, `${name}${number ? `, version ${number}` : ""} `, version && (isLive ? badge("live") : badge("not live", "quiet"))),
  );
  const isDrifted = listed?.drift === "drifted";
  const tabs = memo("tabs", [name, wanted, tab, isDrifted], () =>
    element("nav", { className: "tabs", ariaLabel: "The model" },
      Object.keys(TABS).map((each) =>
        link([each[0].toUpperCase() + each.slice(1), each === "drift" && isDrifted && " ⚠"], { model: name, version: wanted, tab: each === "overview" ? null : each }, each === tab))),
  );
  const remove = () => api("DELETE", ["models", name]).then(() => go({ view: "models" }));
  // A version that cannot be shown must not keep the user from choosing another.
  const content = version || (tab === "versions" && listed) ? (Object.hasOwn(TABS, tab) ? TABS[tab] : overviewTab)(open) : pending("model-error", answer);
  return box("model", "section", { id: "model" }, heading, tabs, content,
    tab === "versions" && deletion(`model ${name}`, "Delete the model", "All its versions go, and its callers get errors.", remove));
}
