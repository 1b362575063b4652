// The task board.

import { byId, el, patch, prose, span } from "./dom.js";
import { agent } from "./names.js";

/** @import { State, Task } from "./types.js" */

/** @type {[title: string, states: string[]][]} */
const GROUPS = [
  ["Needs attention", ["failed", "needs_review", "dead_letter"]],
  ["In progress", ["started", "leased"]],
  ["Waiting", ["pending"]],
  ["Finished lately", ["succeeded", "cancelled", "expired"]],
];
/** Their group's title says all that there is to say. */
const PLAIN_STATES = ["started", "leased", "pending", "succeeded"];

/** @param {State} state */
export function showTasks({ tasks, more_tasks }) {
  const groups = GROUPS.map(([title, states]) => {
    const members = tasks.filter((task) => states.includes(task.state));
    const heading = el("h3", {}, title, span("quiet", ` ${members.length}`));
    return (
      members.length > 0 &&
      el("div", { "data-key": title }, heading, el("ul", {}, ...members.map(taskItem)))
    );
  });
  patch(byId("tasks"), [
    ...groups,
    tasks.length === 0 && el("p", { class: "empty" }, "No tasks."),
    more_tasks && el("p", { class: "more" }, "writefence tasks lists the older ones."),
  ]);
}

/** @param {Task} task */
function taskItem({ id, from, to, text, state, remark }) {
  return el(
    "li",
    { class: `task ${state}`, "data-key": id },
    prose(text, "text", text),
    el(
      "div",
      { class: "line quiet" },
      span("", `#${id}`),
      agent(from),
      span("", "→"),
      to === "*" ? span("", "anyone") : agent(to),
      !PLAIN_STATES.includes(state) && span("tag warning", state.replace("_", " ")),
    ),
    remark && prose(remark, "text quiet", remark),
  );
}
