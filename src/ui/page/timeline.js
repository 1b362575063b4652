// The list of events. Only the rows in view exist, and older pages load as it is scrolled.

import { showDetail } from "./detail.js";
import { byId, el, patch, span } from "./dom.js";
import { History, MOST_EVENTS } from "./history.js";
import { keep, kept } from "./kept.js";
import { icon, showLanes } from "./lanes.js";
import { agent, hue, pathLabel } from "./names.js";
import { counted, moment } from "./time.js";
import { describe, explain } from "./words.js";

/** @import { Happening, State } from "./types.js" */

/** As `.row` has it in timeline.css. */
const ROW_PX = 28;
const SPARE_ROWS = 8;
const LOAD_AHEAD_ROWS = 100;

const list = byId("events");

let history = new History();
let loaded = { store: "", nextEvent: -1 };
let isLoadingOlder = false;
let failure = "";
/** The event that is in the top row when the list is scrolled to its start. @type {Happening | undefined} */
let newest;
/** @type {Happening | undefined} */
let selected;
/** Those who acted last, then those who are only present. @type {string[]} */
let agents = [];
/** @type {string[]} */
let present = [];
/** @type {State["files"]} */
let files = [];

export const chosenFile = () => history.path;

/** @param {State} state @param {string[]} running */
export async function refreshTimeline(state, running) {
  [present, files] = [running, state.files];
  if (state.store !== loaded.store) {
    if (state.store !== kept("store")) {
      keep("file", undefined);
      keep("event", undefined);
    }
    keep("store", state.store);
    [history, selected, newest] = [new History(kept("file")), kept("event"), undefined];
  }
  if (state.store !== loaded.store || state.next_event !== loaded.nextEvent)
    await history.loadNewer();
  [loaded, failure] = [{ store: state.store, nextEvent: state.next_event }, ""];
  takeInEvents();
}

/** Shows one file's history, with its last change open, or without a path all of it. @param {string} [path] */
export function chooseFile(path) {
  const chosen = (history = new History(path));
  keep("file", path);
  list.dispatchEvent(new Event("filechosen", { bubbles: true }));
  chosen.loadNewer().then(() => {
    if (history !== chosen) return;
    newest = undefined;
    list.scrollTop = 0;
    takeInEvents();
    const same = chosen.events[chosen.indexOf(selected)];
    select(same ?? (path ? chosen.events.find((event) => event.version !== null) : undefined));
  }, showFailure);
}

/** @param {unknown} error */
function showFailure(error) {
  failure = explain(error);
  show();
}

/** New rows push the others down only while the list is at its start. */
function takeInEvents() {
  const { events } = history;
  const [offset, added] = [list.scrollTop, history.indexOf(newest)];
  newest = events[0];
  agents = [...new Set([...events.map((event) => event.agent), ...present])];
  list.hidden = events.length === 0;
  byId("no-events").hidden = events.length > 0 || !history.isLoaded || history.path !== undefined;
  byId("events-extent").style.height = `${events.length * ROW_PX}px`;
  if (offset > 0 && added > 0) list.scrollTop = offset + added * ROW_PX;
  show();
  showSelected();
}

function show() {
  const { events } = history;
  const first = Math.floor(list.scrollTop / ROW_PX);
  const [from, to] = [
    Math.max(0, first - SPARE_ROWS),
    first + Math.ceil(list.clientHeight / ROW_PX) + SPARE_ROWS,
  ];
  byId("rows").style.transform = `translateY(${from * ROW_PX}px)`;
  patch(
    byId("rows"),
    events.slice(from, to).map((event, index) => row(event, from + index)),
  );
  const active = selected && document.getElementById(`event-${selected.id}`);
  if (active) list.setAttribute("aria-activedescendant", active.id);
  else list.removeAttribute("aria-activedescendant");
  showLanes({ agents, events, first, selected, select: selectInChart });
  showTools(first);
  if (to + LOAD_AHEAD_ROWS > events.length && history.canLoadOlder && !failure) loadOlder();
}

function loadOlder() {
  if (isLoadingOlder) return;
  isLoadingOlder = true;
  history
    .loadOlder()
    .finally(() => (isLoadingOlder = false))
    .then(takeInEvents, showFailure);
}

/** @param {number} first */
function showTools(first) {
  const { path, events, hasOlder, canLoadOlder } = history;
  const everything = {
    class: "filter",
    "data-key": "all",
    "aria-label": "Show all files",
    onclick: () => fromButton(chooseFile),
  };
  const toStart = {
    class: "plain",
    "data-key": "start",
    onclick: () => fromButton(() => list.scrollTo(0, 0)),
  };
  patch(byId("timeline-tools"), [
    path !== undefined && el("button", everything, pathLabel(path), "✕"),
    first > 0 && el("button", toStart, `↑ ${first.toLocaleString()} newer`),
  ]);
  const rest = canLoadOlder
    ? ", and older ones as you scroll"
    : `. writefence history goes back further than ${MOST_EVENTS.toLocaleString()}`;
  patch(byId("extent"), [
    span("fill", failure || counted(events.length, "event") + (hasOlder ? rest : "")),
    events.length > 0 &&
      span(
        "keys",
        el("kbd", {}, "↑"),
        el("kbd", {}, "↓"),
        " select ",
        el("kbd", {}, "Esc"),
        " close",
      ),
  ]);
}

/** The button is about to go, so the focus needs another place. @param {() => void} action */
function fromButton(action) {
  action();
  list.focus();
}

/** @param {Happening} event @param {number} index */
function row(event, index) {
  const { kind, verb, remark } = describe(event);
  const attributes = {
    id: `event-${event.id}`,
    class: `row ${kind} ${hue(event.agent)}`,
    role: "option",
    "aria-selected": String(event.id === selected?.id),
    "aria-posinset": index + 1,
    "aria-setsize": history.hasOlder ? -1 : history.events.length,
    "data-key": event.id,
    onclick: () => select(event),
  };
  return el(
    "div",
    attributes,
    span("when", moment(event.at)),
    icon(kind),
    agent(event.agent),
    span("verb", verb),
    span(
      "what",
      pathLabel(event.path),
      event.version !== null && span("version", `v${event.version}`),
      el("span", { class: "quiet fill", dir: "auto" }, remark),
    ),
  );
}

function showSelected() {
  const file = files.find(({ path }) => path === selected?.path);
  showDetail(selected, {
    current: file?.version,
    close: () => fromButton(() => select(undefined)),
    showHistory:
      history.path === undefined ? () => fromButton(() => chooseFile(selected?.path)) : undefined,
  });
}

/** @param {Happening | undefined} event */
function setSelected(event) {
  keep("event", (selected = event));
  if (event) document.dispatchEvent(new Event("eventchosen"));
}

/** @param {Happening | undefined} event */
function select(event) {
  setSelected(event);
  showSelected();
  const top = history.indexOf(event) * ROW_PX;
  if (top >= 0)
    list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + ROW_PX - list.clientHeight));
  show();
}

/** The list stays where it is, or the chart would move under the pointer. @param {Happening} event */
function selectInChart(event) {
  setSelected(event);
  list.focus({ preventScroll: true });
  showSelected();
  show();
}

list.addEventListener("keydown", (event) => {
  const { events } = history;
  const [at, first] = [history.indexOf(selected), Math.ceil(list.scrollTop / ROW_PX)];
  const page = Math.max(1, Math.floor(list.clientHeight / ROW_PX) - 1);
  const by = (/** @type {number} */ rows) => (at < 0 ? first : at + rows);
  const target = {
    ArrowDown: by(1),
    ArrowUp: by(-1),
    PageDown: by(page),
    PageUp: by(-page),
    Home: 0,
    End: events.length - 1,
    Enter: by(0),
  }[event.key];
  if (target === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  select(events[Math.max(0, Math.min(events.length - 1, target))]);
});
list.closest(".column")?.addEventListener("keydown", (event) => {
  if (event instanceof KeyboardEvent && event.key === "Escape" && selected)
    fromButton(() => select(undefined));
});
document.addEventListener("workchosen", () => select(undefined));
list.addEventListener("scroll", show);
new ResizeObserver(show).observe(list);
