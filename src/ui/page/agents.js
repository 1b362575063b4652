// Who is here or was lately, with what each holds and has not committed.

import { forceRelease } from "./actions.js";
import { byId, el, patch, prose, span } from "./dom.js";
import { agent, hue, pathLabel, place, rank } from "./names.js";
import { ago, counted, now, timeLeft } from "./time.js";
import { chooseWork, isChosen, size, uncommitted } from "./work.js";

/** @import { Claim, State, Uncommitted } from "./types.js" */

/** @param {string[]} names */
function inOrder(names) {
  const sorted = [...new Set(names)].sort();
  sorted.forEach(rank);
  return sorted.sort((one, other) => rank(one) - rank(other));
}

/** The person at the page does not become an agent by posting. @param {State} state */
export function agentsOf({ agents, members, claims, me }) {
  const present = [...agents, ...members].map((it) => it.name).filter((name) => name !== me);
  return inOrder([...present, ...claims.map((it) => it.holder)]);
}

/** @param {State} state */
export function showAgents(state) {
  const { all, failure } = uncommitted();
  const names = inOrder([...agentsOf(state), ...all.map((work) => work.agent)]);
  const workOf = (/** @type {string} */ name) => all.filter((work) => work.agent === name);
  patch(byId("agents"), [
    ...names.map((name) => agentItem(name, state, workOf(name))),
    names.length === 0 && el("li", { class: "empty" }, "No agent has been active lately."),
    state.more_claims > 0 &&
      el("li", { class: "more" }, `and ${counted(state.more_claims, "more claim")}`),
    failure && el("li", { class: "more" }, `Uncommitted work is not shown. ${failure}`),
  ]);
}

/** @param {string} name @param {State} state @param {Uncommitted[]} work */
function agentItem(name, { agents, members, claims }, work) {
  const [about, member] = [agents.find(isIt(name)), members.find(isIt(name))];
  const held = claims.filter((claim) => claim.holder === name);
  const isHeldUp = member?.presence === "rate-limited" || member?.presence === "stalled";
  const title = about?.title ?? work[0]?.title;
  const where = [about?.host, about?.branch && place(about)].filter(Boolean).join(" · ");
  const status = name === "outside" ? "people and other programs" : member?.status;
  return el(
    "li",
    { class: `member ${hue(name)}`, "data-key": name },
    el(
      "div",
      { class: "line" },
      agent(name),
      el("span", { class: "quiet fill", title: status, dir: "auto" }, status),
      isHeldUp && span("tag warning", member.presence),
      about?.idle && span("tag", "idle"),
      about?.last_active && span("quiet active", ago(Date.parse(about.last_active))),
    ),
    title && prose(title, "about", title),
    where && el("p", { class: "about quiet", title: about?.worktree }, where),
    ...work.map((it) => workItem(it, work.length > 1 || it.worktree !== about?.worktree)),
    held.length > 0 && el("ul", {}, ...held.map(claimItem)),
  );
}

/** @param {string} name */
const isIt = (name) => (/** @type {{ name: string }} */ it) => it.name === name;

/** @param {Uncommitted} work @param {boolean} saysWhere */
function workItem(work, saysWhere) {
  const { agent: by, worktree } = work;
  const attributes = {
    class: "plain work",
    "data-key": worktree,
    "aria-label": `Changes by ${by} in ${place(work)}: ${size(work)}`,
    "aria-pressed": String(isChosen(work)),
    onclick: () => void chooseWork(isChosen(work) ? undefined : { by, worktree }),
  };
  return el("button", attributes, size(work), saysWhere && span("quiet", ` in ${place(work)}`));
}

/** @param {Claim} claim */
function claimItem(claim) {
  const { path, holder, purpose, offered_by, deadline, length } = claim;
  const about = [offered_by && `offered by ${offered_by}`, purpose].filter(Boolean).join(": ");
  const label = `Force-release ${path} from ${holder}`;
  return el(
    "li",
    { class: "claim", "data-key": path },
    el("div", { class: "line" }, pathLabel(path), span("left", timeLeft(deadline))),
    el(
      "div",
      { class: "line" },
      el("span", { class: "quiet fill", title: about, dir: "auto" }, about),
      el(
        "button",
        { class: "plain", "aria-label": label, onclick: () => forceRelease(claim) },
        "Release…",
      ),
    ),
    el("progress", { max: length, value: Math.max(0, deadline - now()), "aria-hidden": "true" }),
  );
}
