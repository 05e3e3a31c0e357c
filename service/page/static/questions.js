// A button that asks before it does what cannot be undone.

import { action, memo, row } from "./dom.js";
import { alertBox, failure } from "./messages.js";
import { local, redraw, task } from "./store.js";

export function deletion(key, text, consequence, work) {
  const [state, deleting] = [local(`question ${key}`), task(`delete ${key}`)];
  const ask = (isAsking) => () => {
    state.isAsking = isAsking;
    redraw();
  };
  const agree = () => {
    state.isAsking = false;
    deleting.run(work);
  };
  const question = () => alertBox("question", `${text}? ${consequence}`, action("Yes, delete it", agree), action("Keep it", ask(false)));
  return [
    memo(`delete ${key}`, [state.isAsking], state.isAsking ? question : () => row(action(text, ask(true)))),
    failure("delete-error", deleting),
  ];
}
