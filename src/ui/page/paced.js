// Asking for what costs the server a run of git, no more often than is worth it.

/** @import { State } from "./types.js" */

/** Git's commits, and edits to files that no agent knows, make no event. */
const QUIET_MS = 3000;
/** Each load gets this many times its own length as a rest. */
const REST = 4;

/** @param {(state: State) => Promise<void>} load It must not fail. */
export function paced(load) {
  let last = { nextEvent: -1, at: -Infinity, took: 0 };
  let isLoading = false;
  return async (/** @type {State} */ state) => {
    const began = performance.now();
    const pause = state.next_event === last.nextEvent ? QUIET_MS : 0;
    if (isLoading || began - last.at < Math.max(pause, REST * last.took)) return;
    isLoading = true;
    await load(state);
    last = { nextEvent: state.next_event, at: performance.now(), took: performance.now() - began };
    isLoading = false;
  };
}
