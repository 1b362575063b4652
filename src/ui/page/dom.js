// Building and updating elements. Every string becomes a text node; none is parsed as markup.

/** @import { Child } from "./types.js" */
/** @typedef {Record<string, string | number | boolean | null | undefined | (() => void)>} Attributes */

// Controls, and what is invisible or reorders text. Joiners stay: emoji and some scripts need them.
const STEERING = /(?![\n\t\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/** @param {string} character */
const spelled = (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`;

/** @param {string} text */
const visible = (text) => text.replace(STEERING, spelled);

/** For a name, in which a line break must not pass for a space. @param {string} text */
export const oneLine = (text) => text.replace(/[\n\t]/g, spelled);

/** @param {Child[]} children */
function nodes(children) {
  return children.flatMap((child) => {
    if (!child) return [];
    return typeof child === "string" ? new Text(visible(child)) : child;
  });
}

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.onclick = value;
    else if (value !== false && value != null) element.setAttribute(name, visible(String(value)));
  }
  element.append(...nodes(children));
  return element;
}

/**
 * `data-key` tells `patch` which element is which. A function is the click handler.
 * @param {keyof HTMLElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function el(tag, attributes, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} classes @param {Child[]} children */
export const span = (classes, ...children) => el("span", { class: classes }, ...children);

/** Someone's own words, which run in their language's direction. @param {string} text */
export const prose = (text, classes = "text", title = "") =>
  el("p", { class: classes, dir: "auto", title: title || null }, text);

/** In one column, a panel may open far from what was clicked. @param {HTMLElement} panel */
export const reveal = (panel) => panel.scrollIntoView({ block: "nearest" });

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`The page has no #${id}.`);
  return element;
}

/**
 * Changes only what differs, so that focus, selected text and scroll positions stay.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function patch(parent, children) {
  const focused = document.activeElement;
  patchChildren(parent, nodes(children));
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
}

/** @param {Node[]} siblings */
function byKey(siblings) {
  let unkeyed = 0;
  const keyOf = (/** @type {Node} */ node) => {
    const key = node instanceof Element ? node.getAttribute("data-key") : null;
    return `${node.nodeName} ${key === null ? unkeyed++ : `=${key}`}`;
  };
  return new Map(siblings.map((node) => [keyOf(node), node]));
}

/** @param {Node} parent @param {Node[]} children */
function patchChildren(parent, children) {
  const [present, wanted] = [byKey([...parent.childNodes]), byKey(children)];
  for (const [key, node] of present) {
    if (!wanted.has(key)) parent.removeChild(node);
  }
  let next = parent.firstChild;
  for (const [key, model] of wanted) {
    const node = present.get(key) ?? model;
    if (node !== model) patchNode(node, model);
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {Node} node @param {Node} model */
function patchNode(node, model) {
  if (!isElement(node) || !isElement(model)) {
    if (node.nodeValue !== model.nodeValue) node.nodeValue = model.nodeValue;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (!model.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  node.onclick = model.onclick;
  patchChildren(node, [...model.childNodes]);
}

/** @param {Node} node */
const isElement = (node) => node instanceof HTMLElement || node instanceof SVGElement;
