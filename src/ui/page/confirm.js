// Asking before something is replaced or taken away, and saying how it went.

import { byId, patch } from "./dom.js";
import { explain } from "./words.js";

/** @import { Child } from "./types.js" */

const TOAST_MS = 6000;

const dialog = /** @type {HTMLDialogElement} */ (byId("confirm"));
const [yes, no] = [byId("confirm-yes"), byId("confirm-no")];
let toastTimer = 0;

/** @param {string} words */
export function toast(words) {
  patch(byId("toast"), [words]);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => patch(byId("toast"), []), TOAST_MS);
}

/**
 * @param {object} question
 * @param {Child[]} question.title
 * @param {Child[]} question.body
 * @param {string} [question.refusal] Why it cannot be done.
 * @param {string} [question.verb]
 * @param {HTMLElement} [question.focusAfter]
 * @param {() => Promise<string>} [question.act] Gives the words for what it did.
 */
export function confirm({ title, body, refusal, verb, focusAfter, act }) {
  if (dialog.open) return;
  patch(byId("confirm-title"), title);
  patch(byId("confirm-body"), body);
  patch(byId("confirm-refusal"), [refusal]);
  patch(yes, [verb]);
  patch(no, [act ? "Cancel" : "Close"]);
  yes.hidden = !act;
  const carryOut = async () => {
    if (!act) return;
    yes.onclick = null;
    try {
      toast(await act());
      if (yes.onclick) return;
      dialog.close();
      focusAfter?.focus();
    } catch (error) {
      if (!dialog.open || yes.onclick) return toast(explain(error));
      patch(byId("confirm-refusal"), [explain(error)]);
      patch(no, ["Close"]);
      no.focus();
      yes.hidden = true;
    }
  };
  yes.onclick = carryOut;
  dialog.showModal();
}

no.addEventListener("click", () => dialog.close());
