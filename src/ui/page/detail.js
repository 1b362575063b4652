// The selected event: its diff, and the ways back from it.

import { restore, undo } from "./actions.js";
import { call } from "./api.js";
import { diff } from "./diff.js";
import { byId, el, patch, prose, reveal, span } from "./dom.js";
import { agent, pathLabel } from "./names.js";
import { moment } from "./time.js";
import { describe, explain } from "./words.js";

/** @import { Child, Happening } from "./types.js" */

const [panel, body] = [byId("detail"), byId("detail-body")];
/** @type {Happening | undefined} */
let shown;
let loading = new AbortController();

/**
 * @param {Happening | undefined} event
 * @param {{ current: number | undefined, close: () => void, showHistory: (() => void) | undefined }} context
 */
export function showDetail(event, context) {
  const { current, close, showHistory } = context;
  panel.hidden = !event;
  // While the arrow keys move through the list, that stays in view.
  if (event?.id !== shown?.id) loadBody(event, !shown || !byId("events").matches(":focus-visible"));
  shown = event;
  if (!event) return;
  const { path, version } = event;
  const isFile = !event.is_document;
  /** @param {number} version @param {string} label */
  const restoring = (version, label) =>
    el("button", { "data-key": version, onclick: () => restore(path, version) }, label);
  const isLatest = version === current;
  const toggleSize = () => {
    panel.classList.toggle("large");
    showDetail(event, context);
  };
  const enlarger = el(
    "button",
    { class: "plain", "data-key": "size", onclick: toggleSize },
    panel.classList.contains("large") ? "Smaller" : "Larger",
  );
  patch(byId("detail-head"), [
    el(
      "h2",
      { class: "line" },
      agent(event.agent),
      span("verb", describe(event).verb),
      pathLabel(path),
      version !== null && span("version", `v${version}`),
      span("quiet", moment(event.at)),
    ),
    span(
      "buttons",
      isFile &&
        (version !== null || event.action === "chmod") &&
        event.action !== "first_seen" &&
        el("button", { "data-key": "undo", onclick: () => undo({ event: event.id }) }, "Undo…"),
      isFile && version !== null && !isLatest && restoring(version, `Restore v${version}…`),
      isFile &&
        showHistory &&
        el("button", { class: "plain", "data-key": "history", onclick: showHistory }, "History"),
      version !== null && enlarger,
      el(
        "button",
        { class: "plain", "data-key": "close", "aria-label": "Close", onclick: close },
        "✕",
      ),
    ),
  ]);
}

/** @param {Happening | undefined} event @param {boolean} isRevealed */
function loadBody(event, isRevealed) {
  loading.abort();
  if (!event) return;
  const { signal } = (loading = new AbortController());
  const { action, path, version, stopped, merged } = event;
  const { remark } = describe(event);
  const show = (/** @type {Child} */ content) => {
    if (signal.aborted) return;
    const outcome = stopped
      ? "The write was refused, and the file left as it was."
      : merged && "Merged with changes that its author had not seen.";
    patch(body, [
      outcome && el("p", { class: "quiet" }, outcome),
      action === "first_seen" && el("p", { class: "quiet" }, "The file as it was first seen."),
      remark && prose(remark),
      content,
    ]);
    body.scrollTo(0, 0);
    if (isRevealed) reveal(panel);
  };
  if (version === null) {
    const words = action === "chmod" ? "Only the mode changed." : "This changed no file.";
    return show(!stopped && el("p", { class: "quiet" }, words));
  }
  show(null);
  call(
    "change",
    { of: event.is_document ? { document: path } : { file: path }, version },
    signal,
  ).then(
    (it) => show(diff(it.kind === "text" ? { ...it, creates: event.fate === "created" } : it)),
    (error) => show(el("p", { class: "quiet" }, `There is no diff. ${explain(error)}`)),
  );
}
