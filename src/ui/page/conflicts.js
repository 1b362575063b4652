// Where worktrees will not merge.

import { call } from "./api.js";
import { byId, el, patch, span } from "./dom.js";
import { agents, pathLabel, place } from "./names.js";
import { paced } from "./paced.js";
import { counted } from "./time.js";
import { explain } from "./words.js";

/** @import { Conflict, Side } from "./types.js" */

const [MOST_FILES, MOST_HUNKS, MOST_LINES] = [50, 3, 6];

export const refreshConflicts = paced(async () => {
  const items = await call("conflicts", {}).then(
    ({ conflicts }) => [
      ...conflicts.slice(0, MOST_FILES).map(conflictItem),
      ...more(conflicts.length - MOST_FILES, "more file"),
    ],
    (error) => [el("li", { class: "more" }, `Conflicts are not shown. ${explain(error)}`)],
  );
  patch(byId("conflicts"), items);
  byId("conflicts-panel").hidden = items.length === 0;
});

/** @param {number} count @param {string} noun */
const more = (count, noun) =>
  count > 0 ? [el("li", { class: "more" }, `and ${counted(count, noun)}`)] : [];

/** @param {Conflict} conflict */
function conflictItem({ path, sides, hunks }) {
  const lines = hunks.slice(0, MOST_HUNKS).map((it) => it.line);
  return el(
    "li",
    { class: "conflict" },
    el(
      "div",
      { class: "line" },
      pathLabel(path),
      lines.length > 0 && span("quiet last", `near line ${lines.join(", ")}`),
    ),
    ...sides.map((side, index) => sideItem(side, hunks[0]?.sides[index] ?? "")),
  );
}

/** @param {Side} side @param {string} text */
function sideItem(side, text) {
  const shown = text.split("\n").slice(0, MOST_LINES).join("\n").trimEnd();
  return el(
    "div",
    { class: "side" },
    el("div", { class: "line" }, ...agents(side.agents), span("quiet fill", place(side))),
    side.exists ? shown && el("pre", {}, shown) : el("p", { class: "quiet" }, "It is deleted."),
  );
}
