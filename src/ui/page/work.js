// Each agent's uncommitted work: keeping the list fresh, and the diff of the one that is chosen.

import { undo } from "./actions.js";
import { call } from "./api.js";
import { fileDiffs } from "./diff.js";
import { byId, el, patch, reveal, span } from "./dom.js";
import { keep, kept } from "./kept.js";
import { agent, place } from "./names.js";
import { paced } from "./paced.js";
import { counted } from "./time.js";
import { explain } from "./words.js";

/** @import { Uncommitted, WorkId } from "./types.js" */

const [panel, body] = [byId("work"), byId("work-body")];
/** @type {Uncommitted[]} */
let all = [];
let failure = "";
let nextEvent = -1;
let chosen = kept("work");
let shown = "";

export const uncommitted = () => ({ all, failure });

/** @param {Uncommitted} work */
export const isChosen = ({ agent, worktree }) =>
  agent === chosen?.by && worktree === chosen.worktree;

/** @param {Uncommitted} work */
export function size({ files }) {
  const sum = (/** @type {"added" | "removed"} */ kind) =>
    files.reduce((total, file) => total + file[kind], 0);
  return `${counted(files.length, "file")}, +${sum("added")} −${sum("removed")}`;
}

export const refreshWork = paced(async (state) => {
  nextEvent = state.next_event;
  try {
    [all, failure] = [(await call("changes", {})).changes, ""];
    await show();
  } catch (error) {
    failure = explain(error);
  }
  document.dispatchEvent(new Event("workloaded"));
});

/** @param {WorkId} [work] */
export async function chooseWork(work) {
  keep("work", (chosen = work));
  document.dispatchEvent(new Event(work ? "workchosen" : "workloaded"));
  patch(body, []);
  shown = "";
  await show();
  if (work) reveal(panel);
}

async function show() {
  const [work, id] = [all.find(isChosen), chosen];
  panel.hidden = !work;
  if (!work || !id) return keep("work", (chosen = undefined));
  showHead(work, id);
  const now = JSON.stringify([nextEvent, work]);
  if (now === shown) return;
  shown = now;
  const content = await call("work", id).then(fileDiffs, (error) => [
    el("p", { class: "quiet" }, `There is no diff. ${explain(error)}`),
  ]);
  if (shown === now) patch(body, content);
}

/** @param {Uncommitted} work @param {WorkId} id */
function showHead(work, id) {
  /** @param {"turn" | "all"} extent @param {string} label */
  const undoing = (extent, label) =>
    !work.removed &&
    el("button", { "data-key": extent, onclick: () => undo({ [extent]: id }) }, label);
  patch(byId("work-head"), [
    el(
      "h2",
      { class: "line" },
      agent(work.agent),
      span("verb", size(work)),
      span("quiet fill", `uncommitted in ${place(work)}`),
    ),
    span(
      "buttons",
      work.agent !== "outside" && undoing("turn", "Undo last turn…"),
      undoing("all", "Undo all…"),
      el(
        "button",
        { class: "plain", "data-key": "close", "aria-label": "Close", onclick: close },
        "✕",
      ),
    ),
  ]);
}

function close() {
  void chooseWork();
  byId("agents-title").focus();
}

document.addEventListener("eventchosen", () => void chooseWork());
panel.addEventListener("keydown", (event) => event.key === "Escape" && close());
