// Unified hunks as a table, with line numbers and the changed part of each line marked.

import { el, span } from "./dom.js";
import { pathLabel } from "./names.js";
import { counted } from "./time.js";

/** @import { Comparison, FileDiffs } from "./types.js" */

const MOST_LINES = 3000;

/** @param {string} words */
const aside = (words) => el("p", { class: "quiet" }, words);

const WITHOUT_LINES = {
  binary: "The file is not text.",
  too_long: "The diff is too long for this page. writefence diff prints it.",
  line_ends: "Only the line ends differ.",
  encoding: "Only the encoding differs.",
};

/** @param {FileDiffs} diffs */
export function fileDiffs({ files, more }) {
  const sections = files.map((file) => {
    const { path, renamed_from, comparison } = file;
    const others = (/** @type {string} */ words, /** @type {string[]} */ names = []) =>
      names.length > 0 && span("tag warning", `${words} ${names.join(", ")}`);
    const heading = el(
      "h3",
      { class: "line" },
      renamed_from && pathLabel(renamed_from),
      renamed_from && span("quiet", "→"),
      pathLabel(path),
      file.mode_changed && span("tag", "mode changed"),
      file.uncertain && (others("perhaps by", file.perhaps_by) || span("tag warning", "uncertain")),
      others("builds on", file.builds_on),
      others("built on by", file.built_on_by),
    );
    return el("div", { class: "file-diff", "data-key": path }, heading, diff(comparison));
  });
  return [...sections, more > 0 && aside(`and ${counted(more, "more file")}`)];
}

/** @param {Comparison} comparison */
export function diff(comparison) {
  if (comparison.kind !== "text") return aside(WITHOUT_LINES[comparison.kind]);
  const { hunks, creates, deletes } = comparison;
  const lines = hunks.split("\n").slice(0, -1);
  const fate = creates
    ? "The file is created."
    : deletes
      ? "The file is deleted."
      : lines.length === 0 && "No line differs.";
  return el(
    "div",
    {},
    fate && aside(fate),
    el("div", { class: "diff" }, ...rows(lines.slice(0, MOST_LINES))),
    lines.length > MOST_LINES &&
      aside(`writefence diff prints the other ${counted(lines.length - MOST_LINES, "line")}.`),
  );
}

/** @param {string[]} lines */
function rows(lines) {
  const partners = pairs(lines);
  let [oldLine, newLine] = [0, 0];
  return lines.map((line, index) => {
    const [sign, text] = [line.charAt(0), line.slice(1)];
    if (sign === "@") {
      [oldLine = 0, newLine = 0] = [...line.matchAll(/[-+](\d+)/g)].map((match) =>
        Number(match[1]),
      );
      return index > 0 && el("div", { class: "gap" });
    }
    return el(
      "div",
      { class: { "+": "added", "-": "removed" }[sign] },
      span("number", sign !== "+" && String(oldLine++)),
      span("number", sign !== "-" && String(newLine++)),
      span("sign", sign),
      span("code", ...marked(text, partners.get(index)?.slice(1))),
    );
  });
}

/** Where as many lines come as go, each has its counterpart. @param {string[]} lines */
function pairs(lines) {
  /** @type {Map<number, string | undefined>} */
  const partners = new Map();
  const signs = lines.map((line) => line.charAt(0)).join("");
  for (const { index, 1: removed = "", 2: added = "" } of signs.matchAll(/(-+)(\+*)/g)) {
    for (let at = index; removed.length === added.length && at < index + removed.length; at++) {
      partners.set(at, lines[at + added.length]).set(at + added.length, lines[at]);
    }
  }
  return partners;
}

/** @param {string} text @param {string | undefined} partner */
function marked(text, partner) {
  if (partner === undefined) return [text];
  const [own, other] = [[...text], [...partner]];
  const shortest = Math.min(own.length, other.length);
  let [head, tail] = [0, 0];
  while (head < shortest && own[head] === other[head]) head++;
  while (head + tail < shortest && own.at(-1 - tail) === other.at(-1 - tail)) tail++;
  const part = (/** @type {number} */ from, /** @type {number} */ to) =>
    own.slice(from, to).join("");
  const end = own.length - tail;
  return [part(0, head), el("mark", {}, part(head, end)), part(end, own.length)];
}
