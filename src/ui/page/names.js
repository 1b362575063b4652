// How agents and paths look, wherever they appear.

import { el, oneLine, span } from "./dom.js";

const HUES = 8;
const NO_AGENTS = ["outside", "anonymous", "broker"];

/** In the order in which the page met them, so that no colour or lane moves. @type {Map<string, number>} */
const ranks = new Map();

/** @param {string} name */
export function rank(name) {
  if (NO_AGENTS.includes(name)) return Number.MAX_SAFE_INTEGER - NO_AGENTS.indexOf(name);
  if (!ranks.has(name)) ranks.set(name, ranks.size);
  return ranks.get(name) ?? 0;
}

/** The class that sets `--hue`. @param {string} name */
export const hue = (name) => (NO_AGENTS.includes(name) ? "hue-none" : `hue-${rank(name) % HUES}`);

/** @param {string} name */
export const agent = (name) => el("span", { class: `agent ${hue(name)}`, title: name }, name);

/** Short of room, the folder gives way before the name. @param {string} path */
export function pathLabel(path) {
  const text = path === "." ? "the whole workspace" : oneLine(path);
  const cut = text.lastIndexOf("/") + 1;
  const folder = cut > 0 && span("folder", text.slice(0, cut));
  return el("span", { class: "path", title: text }, folder, span("name", text.slice(cut)));
}

/** @param {string[]} names */
export const agents = (names) => names.flatMap((name, index) => [index > 0 && ", ", agent(name)]);

/** @param {{ worktree: string | null, branch: string | null, removed?: boolean }} where */
export const place = ({ worktree, branch, removed }) =>
  [worktree && oneLine(worktree.split("/").pop() ?? ""), branch && `on ${branch}`]
    .concat(removed ? "(removed)" : [])
    .filter(Boolean)
    .join(" ");
