// Undoing, restoring a version and ending a claim. Each call names what the person was shown.

import { call } from "./api.js";
import { confirm, toast } from "./confirm.js";
import { diff, fileDiffs } from "./diff.js";
import { byId, el, oneLine, prose } from "./dom.js";
import { agent, agents, pathLabel } from "./names.js";
import { counted } from "./time.js";
import { explain } from "./words.js";

/** @import { Child, Claim, Undoable } from "./types.js" */

/** @param {Child[]} content */
const previewOf = (...content) =>
  el(
    "div",
    { class: "preview", role: "group", tabindex: 0, "aria-label": "What will change" },
    ...content,
  );

/** @param {Undoable} of */
export async function undo(of) {
  const what = of.event ? "this change" : of.turn ? "the last turn" : "all uncommitted work";
  const preview = await call("undo", { of }).catch((error) =>
    confirm({ title: [`Cannot undo ${what}`], body: [], refusal: explain(error) }),
  );
  if (!preview) return;
  const { by, plan, left, files, more } = preview;
  confirm({
    title: [`Undo ${what} by `, ...agents(by), "?"],
    body: [
      el("p", {}, "All other work stays, and this undo can be undone from the timeline."),
      left.length > 0 && el("p", {}, `Git ignores these, and they stay: ${left.join(", ")}`),
      previewOf(...fileDiffs(preview)),
    ],
    verb: "Undo",
    // The button that opened the dialog may go with the work.
    focusAfter: of.event ? undefined : byId("agents-title"),
    act: async () => {
      await call("undo", { of, plan });
      return `Undid ${what} by ${by.join(", ")}, in ${counted(files.length + more, "file")}.`;
    },
  });
}

/** @param {string} path @param {number} version */
export async function restore(path, version) {
  const preview = await call("preview", { path, version }).catch((error) => toast(explain(error)));
  if (!preview) return;
  const { current, view, comparison, drops } = preview;
  confirm({
    title: ["Restore ", pathLabel(path), ` to version ${version}?`],
    body: [
      drops.length > 0 && el("p", {}, "This drops the later work of ", ...agents(drops), "."),
      el("p", {}, `It replaces version ${current}, which stays in the history.`),
      previewOf(diff(comparison)),
    ],
    verb: "Restore",
    act: async () => {
      const written = await call("restore", { path, version, base: view });
      if (written.version === current) return `${oneLine(path)} already holds version ${version}.`;
      return `Restored ${oneLine(path)}. It is now version ${written.version}.`;
    },
  });
}

/** @param {Claim} claim */
export function forceRelease({ path, holder, purpose, deadline }) {
  confirm({
    title: ["Force-release ", pathLabel(path), "?"],
    body: [
      purpose && el("blockquote", {}, prose(purpose)),
      el(
        "p",
        {},
        agent(holder),
        " loses this claim, and others can write there at once. No file changes.",
      ),
    ],
    verb: "Force-release",
    // The button that opened the dialog goes with the claim.
    focusAfter: byId("agents-title"),
    act: async () => {
      await call("release", { path, holder, deadline });
      return `${holder} no longer holds ${oneLine(path)}.`;
    },
  });
}
