// The messages, and posting one.

import { call } from "./api.js";
import { byId, el, patch, prose, span } from "./dom.js";
import { keep, kept } from "./kept.js";
import { agent } from "./names.js";
import { moment } from "./time.js";
import { explain } from "./words.js";

/** @import { Message, State } from "./types.js" */

const MOST_MESSAGES = 1000;
const NEAR_END_PX = 24;

const log = byId("messages");
const draft = /** @type {HTMLTextAreaElement} */ (byId("draft"));
const composer = /** @type {HTMLFormElement} */ (byId("composer"));

/** Newest first. @type {Message[]} */
let messages = [];
let hasOlder = false;
let loaded = { store: "", lastEntry: -1 };
let isPosting = false;
let followsEnd = true;

/** @param {State} state */
export async function refreshRoom({ store, last_entry, me }) {
  draft.placeholder = `Tell every agent, as ${me}`;
  if (store === loaded.store && last_entry === loaded.lastEntry) return;
  const page = await call("messages", {});
  const joint =
    store === loaded.store ? messages.findIndex(({ id }) => id === page.messages.at(-1)?.id) : -1;
  if (joint < 0) [messages, hasOlder] = [page.messages, page.more];
  else messages = [...page.messages, ...messages.slice(joint + 1)].slice(0, MOST_MESSAGES);
  loaded = { store, lastEntry: last_entry };
  show();
}

async function loadOlder() {
  const before = messages.at(-1)?.id;
  const page = await call("messages", { before });
  if (before !== messages.at(-1)?.id) return;
  [messages, hasOlder] = [[...messages, ...page.messages], page.more];
  const fromEnd = log.scrollHeight - log.scrollTop;
  show();
  log.scrollTop = log.scrollHeight - fromEnd;
}

function show() {
  const older = {
    class: "plain more",
    "data-key": "older",
    onclick: () => void loadOlder().catch(showRefusal),
  };
  patch(log, [
    hasOlder && messages.length < MOST_MESSAGES && el("button", older, "Earlier messages"),
    ...messages.map(messageItem).reverse(),
    messages.length === 0 && el("p", { class: "empty" }, "No messages."),
  ]);
  keepEndInView();
}

function keepEndInView() {
  if (followsEnd) log.scrollTop = log.scrollHeight;
}

/** @param {Message} message */
function messageItem({ id, at, from, to, kind, text }) {
  return el(
    "article",
    { class: "message", "data-key": id },
    el(
      "div",
      { class: "line" },
      agent(from),
      to !== "*" && span("quiet", "→"),
      to !== "*" && agent(to),
      (kind === "task" || kind === "control") && span("tag", `${kind} #${id}`),
      span("quiet last", moment(at)),
    ),
    prose(text, kind === "result" ? "text quiet" : "text"),
  );
}

/** @param {unknown} [error] */
function showRefusal(error) {
  patch(byId("post-refusal"), [error !== undefined && explain(error)]);
}

async function post() {
  const text = draft.value;
  if (isPosting || !text.trim()) return;
  isPosting = true;
  try {
    await call("say", { text });
    if (draft.value.startsWith(text)) draft.value = draft.value.slice(text.length);
    keep("draft", draft.value);
    showRefusal();
    followsEnd = true;
    keepEndInView();
  } catch (error) {
    showRefusal(error);
  }
  isPosting = false;
}

draft.value = kept("draft") ?? "";
draft.addEventListener("input", () => keep("draft", draft.value));
composer.addEventListener("submit", (event) => {
  event.preventDefault();
  void post();
});
draft.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  composer.requestSubmit();
});
log.addEventListener("scroll", () => {
  followsEnd = log.scrollHeight - log.scrollTop - log.clientHeight < NEAR_END_PX;
});
new ResizeObserver(keepEndInView).observe(log);
