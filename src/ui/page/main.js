// Keeps the page in step with the server.

import { agentsOf, showAgents } from "./agents.js";
import { call, refusalOf, takeToken } from "./api.js";
import { refreshConflicts } from "./conflicts.js";
import { byId } from "./dom.js";
import { showFiles } from "./files.js";
import { refreshRoom } from "./room.js";
import { showConnection, showSummary } from "./summary.js";
import { showTasks } from "./tasks.js";
import { setClock } from "./time.js";
import { chooseFile, chosenFile, refreshTimeline } from "./timeline.js";
import { refreshWork } from "./work.js";

/** @import { State } from "./types.js" */

/** However busy the agents are, the page changes no more often than this. */
const PACE_MS = 250;
const RETRY_MS = 1000;
const TICK_MS = 1000;
const WAY_BACK =
  "Paste the address that writefence ui prints into this tab, which keeps your draft and selection.";

const find = /** @type {HTMLInputElement} */ (byId("find"));
/** @type {State | undefined} */
let state;
let poll = new AbortController();

/** @param {number} milliseconds */
const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

/** These show times that run on between two states. */
function showPanels() {
  if (!state || document.hidden) return;
  if (document.body.dataset.connection === "Live") {
    void refreshWork(state);
    void refreshConflicts(state);
  }
  showAgents(state);
  showFiles(state, { find: find.value, chosen: chosenFile(), choose: chooseFile });
}

/** @param {string | undefined} have */
async function refresh(have) {
  poll = new AbortController();
  const next = (state = await call("state", { have, find: find.value }, poll.signal));
  if (next.now !== null) setClock(next.now);
  byId("main").hidden = false;
  const agents = agentsOf(next);
  showSummary(next);
  showTasks(next);
  await Promise.all([refreshTimeline(next, agents), refreshRoom(next)]);
  showConnection("Live");
  showPanels();
  return next.digest;
}

async function follow() {
  /** @type {string | undefined} */
  let have;
  for (;;) {
    // A tab that nobody sees costs the workspace nothing.
    while (document.hidden) {
      await new Promise((shown) =>
        document.addEventListener("visibilitychange", shown, { once: true }),
      );
    }
    try {
      have = await refresh(have);
      await pause(PACE_MS);
    } catch (error) {
      have = undefined;
      if (poll.signal.aborted) continue;
      const refusal = refusalOf(error);
      if (refusal?.reason === "token") {
        const cause = state ? "writefence ui was restarted." : "This page has no valid token.";
        return showConnection("Locked", `${cause} ${WAY_BACK}`);
      }
      const cause = refusal
        ? `${refusal.detail} Trying again…`
        : `writefence ui does not answer. If it has stopped, start it again. ${WAY_BACK}`;
      showConnection("Disconnected", `What you see may be out of date. ${cause}`);
      await pause(RETRY_MS);
    }
  }
}

takeToken();
// A new address for the same port differs only in its fragment, which loads nothing.
addEventListener("hashchange", () => location.reload());
byId("skip").addEventListener("click", (event) => {
  event.preventDefault();
  byId("events").focus();
});
find.addEventListener("input", () => poll.abort());
document.addEventListener("visibilitychange", () => poll.abort());
for (const name of ["filechosen", "workchosen", "workloaded"]) {
  document.addEventListener(name, showPanels);
}
setInterval(showPanels, TICK_MS);
void follow();
