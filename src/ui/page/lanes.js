// The chart above the list: a lane for each agent, and a step to the right for each event.

import { byId, oneLine, patch, span, svg } from "./dom.js";
import { hue, rank } from "./names.js";
import { moment } from "./time.js";
import { describe } from "./words.js";

/** @import { Happening } from "./types.js" */
/** @import { Kind } from "./words.js" */

const [LANE, TOP, AXIS, MARGIN, LETTER, TIME_WIDTH] = [22, 6, 20, 14, 7, 120];
/** A short history is spread out. */
const [SHORTEST_STEP, LONGEST_STEP] = [16, 32];
const [FEWEST_LANES, MOST_LANES] = [2, 9];
/** Lanes give way, so that the panel keeps this much for its head, its foot and six rows. */
const LIST_ROOM = 240;
const LONGEST_LABEL = 18;
const OTHERS = "(others)";

/** Each kind has a shape of its own, so none is told by colour alone. @type {Record<Kind, string>} */
const SHAPES = {
  commit: "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0",
  merge: "M0-6 6 0 0 6-6 0z",
  refusal: "M-4-4 4 4M4-4-4 4",
  outside: "M0-5 5.5 4.5h-11z",
  claim: "M-3-3h6v6h-6z",
  other: "M-2 0a2 2 0 1 0 4 0a2 2 0 1 0-4 0",
};

const chart = byId("lanes");

/** @param {Kind} kind */
const shape = (kind) => svg("path", { class: `mark ${kind}`, d: SHAPES[kind] });

/** @param {Kind} kind */
export const icon = (kind) =>
  svg("svg", { class: "icon", viewBox: "-7 -7 14 14", "aria-hidden": "true" }, shape(kind));

/** @type {Kind[]} */
const EXPLAINED = ["commit", "merge", "refusal", "outside", "claim"];
patch(
  byId("legend"),
  EXPLAINED.map((kind) => span("hue-none", icon(kind), kind === "outside" ? "outside edit" : kind)),
);

/** If there are too many, those who act in the events in view come first. @param {string[]} agents @param {Happening[]} inView */
function lanesFor(agents, inView) {
  const names = [...new Set([...inView.map((event) => event.agent), ...agents])];
  const room = (chart.parentElement?.clientHeight ?? 0) - LIST_ROOM - TOP - AXIS;
  const most = Math.min(MOST_LANES, Math.max(FEWEST_LANES, Math.floor(room / LANE)));
  const own = names.length > most ? names.slice(0, most - 1) : names;
  own.sort((one, other) => rank(one) - rank(other));
  return own.length < names.length ? [...own, OTHERS] : own;
}

/**
 * @param {object} view
 * @param {string[]} view.agents
 * @param {Happening[]} view.events Newest first.
 * @param {number} view.first The index of the event at the right edge.
 * @param {Happening | undefined} view.selected A line joins the versions of its file.
 * @param {(event: Happening) => void} view.select
 */
export function showLanes({ agents, events, first, selected, select }) {
  const width = chart.clientWidth;
  const longest = Math.max(OTHERS.length, ...agents.map((name) => name.length));
  const letters = Math.min(longest, LONGEST_LABEL, Math.floor(width / 4 / LETTER));
  // The list below gives names the same room.
  chart.parentElement?.style.setProperty("--name-width", `${letters * LETTER + MARGIN / 2}px`);
  const left = 2 * MARGIN + letters * LETTER;
  const room = width - left - MARGIN;
  const step = Math.min(LONGEST_STEP, Math.max(SHORTEST_STEP, Math.floor(room / events.length)));
  const shown = events.slice(first, first + Math.max(1, Math.floor(room / step)));
  const lanes = lanesFor(agents, shown);
  const labels = lanes.map((name) =>
    name.length > letters ? `${name.slice(0, letters - 1)}…` : name,
  );
  const bottom = TOP + lanes.length * LANE;
  const laneY = (/** @type {number} */ lane) => TOP + (lane + 0.5) * LANE;
  const points = shown.map((event, index) => {
    const lane = lanes.includes(event.agent) ? lanes.indexOf(event.agent) : lanes.length - 1;
    return { event, x: width - MARGIN - (index + 0.5) * step, y: laneY(lane) };
  });
  const versions = points.filter(
    ({ event }) => event.version !== null && event.path === selected?.path,
  );
  const cursor = points.find(({ event }) => event.id === selected?.id);
  const timed = points
    .filter(({ x }, index) => index % Math.ceil(TIME_WIDTH / step) === 0 && x > 6 * MARGIN)
    .map(({ event, x }) => ({ time: moment(event.at), x }))
    .filter(({ time }, index, all) => time !== all[index - 1]?.time);

  chart.setAttribute("height", String(events.length > 0 ? bottom + AXIS : 0));
  patch(chart, [
    cursor &&
      svg("rect", {
        class: "cursor",
        x: cursor.x - step / 2,
        y: TOP,
        width: step,
        height: bottom - TOP,
        rx: 4,
      }),
    ...lanes.map((name, lane) =>
      svg(
        "g",
        { class: `lane ${name === OTHERS ? "hue-none" : hue(name)}`, "data-key": `lane ${name}` },
        svg("text", { x: MARGIN, y: laneY(lane) }, labels[lane]),
        svg("line", { x1: left, x2: width - MARGIN, y1: laneY(lane), y2: laneY(lane) }),
      ),
    ),
    svg("polyline", {
      class: "thread",
      "data-key": "thread",
      points: versions.map(({ x, y }) => `${x},${y}`).join(" "),
    }),
    svg(
      "g",
      { "data-key": "times" },
      ...timed.map(({ time, x }) =>
        svg("text", { class: "time", x: x + step / 2, y: bottom + AXIS / 2 }, time),
      ),
    ),
    ...points.map((point) => marker(point, () => select(point.event))),
  ]);
}

/** @param {{ event: Happening, x: number, y: number }} point @param {() => void} onclick */
function marker({ event, x, y }, onclick) {
  const { kind, verb } = describe(event);
  return svg(
    "g",
    {
      class: `event ${hue(event.agent)}`,
      transform: `translate(${x} ${y})`,
      "data-key": event.id,
      onclick,
    },
    svg("title", {}, `${moment(event.at)} ${event.agent} ${verb} ${oneLine(event.path)}`),
    svg("rect", { x: -SHORTEST_STEP / 2, y: -LANE / 2, width: SHORTEST_STEP, height: LANE }),
    shape(kind),
  );
}
