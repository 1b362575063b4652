// Events and refusals in words.

import { refusalOf } from "./api.js";

/** @import { Happening } from "./types.js" */
/** @typedef {"commit" | "merge" | "refusal" | "outside" | "claim" | "other"} Kind */

/** @type {Record<string, [Kind, string]>} */
const ACTIONS = {
  first_seen: ["other", "first seen"],
  commit: ["commit", "wrote"],
  edit: ["commit", "edited"],
  delete: ["commit", "deleted"],
  rename: ["commit", "renamed"],
  checkout: ["commit", "checked out"],
  restore: ["commit", "restored"],
  undo: ["commit", "undid work in"],
  chmod: ["commit", "set mode of"],
  reconcile: ["commit", "reconciled"],
  outside_edit: ["outside", "edited"],
  late_edit: ["outside", "edited late"],
  old_copy: ["outside", "old copy of"],
  refused: ["refusal", "refused on"],
  claim_refused: ["claim", "denied claim"],
  claim: ["claim", "claimed"],
  release: ["claim", "released"],
  claim_expired: ["claim", "timed out on"],
  holder_died: ["claim", "exited with"],
  claim_forced: ["claim", "forced off"],
  offer: ["claim", "offered"],
  accept: ["claim", "accepted"],
  decline: ["claim", "declined"],
  withdraw: ["claim", "withdrew"],
  offer_expired: ["claim", "offer ended"],
  forget: ["other", "forgot"],
  limit: ["other", "out of quota"],
  failover: ["other", "moved a task"],
};

/** @type {Record<string, string>} */
const REASONS = {
  stale_view: "it had changed since it was read",
  merge_conflict: "the edit clashed with a newer one",
  stale_read_generation: "read under a claim that was lost",
  other_holder: "claimed by another agent",
  handed_off: "it had been handed off",
  unread_file: "it had not been read",
  partial_view: "only a part had been read",
  reverts_peer: "it would have undone another's change",
  invalid_content: "the content was invalid",
};

/**
 * @param {Happening} event
 * @returns {{ kind: Kind, verb: string, remark: string }}
 */
export function describe({ action, fate, merged, stopped, reason, note }) {
  const why = reason === "other_holder" && note ? null : reason && (REASONS[reason] ?? reason);
  const remark = [why, note].filter(Boolean).join(": ");
  if (merged) return { kind: "merge", verb: "merged into", remark };
  if (stopped) return { kind: "refusal", verb: "stopped on", remark };
  const [kind, verb] = ACTIONS[action] ?? ["other", action];
  const isPlain = ["commit", "edit", "outside_edit"].includes(action);
  return { kind, verb: (isPlain && fate) || verb, remark };
}

/** Why a call of the page did nothing. The server's own words are meant for agents. @param {unknown} error */
export function explain(error) {
  const refusal = refusalOf(error);
  if (!refusal) return "writefence ui did not answer, so this may not have been done.";
  if (refusal.reason === "stale_view") {
    const who = refusal.changed_by?.join(", ") || "someone";
    return `Nothing was changed: ${who} changed the file after this was shown. Close this and look again.`;
  }
  if (refusal.held_by) {
    return `Nothing was changed: ${refusal.held_by} has claimed the file. Wait, or force-release the claim.`;
  }
  if (refusal.reason === "entangled") {
    const who = refusal.changed_by?.join(", ");
    return `Nothing was changed: in ${refusal.path}, this cannot be separated from work by ${who}. Undo that first, or use writefence changes undo.`;
  }
  return refusal.detail;
}
