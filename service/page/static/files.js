// Choosing or dropping a file, and sending the same one again with other reading options.

import { fileBody } from "./api.js";
import { action, element, memo } from "./dom.js";
import { folded, readingFields } from "./fields.js";
import { local, redraw, task } from "./store.js";

// Where a dropped file goes. Each view says so as it is drawn.
export const dropping = { take: null };

// A browser will not read a file again once it has changed on disk.
const hasChanged = (file) => file.slice(0, 1).arrayBuffer().then(() => false, () => true);

// `send(file, request, ...more)` does the work, with the request's body, options and progress.
export function fileTask(id, send) {
  const state = task(id);
  const own = local(`file ${id}`, () => ({ options: {}, input: element("input", { id, type: "file", className: "visually-hidden" }) }));
  const onProgress = (share) => {
    own.sent = share;
    redraw();
  };
  state.take = (file, ...more) => {
    Object.assign(own, { file, sent: 0 });
    state.run(async () => {
      if (await hasChanged(file)) {
        own.input.click();
        throw new Error("The file has changed. Choose it again, and it is read with these options.");
      }
      return send(file, { body: fileBody(file), query: own.options, onProgress }, ...more);
    });
  };
  state.takeNew = (file) => {
    if (file.name !== own.file?.name && own.file) own.options = {};
    state.take(file);
  };
  own.input.onchange = () => {
    const [file] = own.input.files;
    own.input.value = "";
    if (file) state.takeNew(file);
  };
  dropping.take = state.takeNew;
  return Object.assign(state, { own });
}

export function sendingBar(id, { isBusy, own }, read) {
  const bar = local(`bar ${id}`, () => element("progress", { ariaLabel: "The file" }));
  // Once the bytes are sent, it sways until the server says how far it has read.
  const share = own.sent < 1 ? own.sent : read;
  if (share == null) bar.removeAttribute("value");
  else bar.value = share;
  return isBusy && bar;
}

export function readingOptions(id, state, description) {
  const { own } = state;
  const details = memo(id, [own.options, Boolean(own.file)], () =>
    folded(id, "How to read the file", readingFields(description, own.options), own.file && action("Read again", () => state.take(own.file), "")),
  );
  memo(`${id} opened`, [details, state.error], () => (details.open ||= Boolean(state.error && !state.error.problem?.dataset)));
  return details;
}

// Anywhere on the page, because a near miss would make the browser leave for the file.
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop" && event.dataTransfer.files[0]) dropping.take?.(event.dataTransfer.files[0]);
  });
}
