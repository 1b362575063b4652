// What the person has typed or chosen, kept for a reload of this tab.

/** @typedef {{ draft: string, file: string, event: Happening, work: WorkId, store: string }} Kept */
/** @import { Happening, WorkId } from "./types.js" */

/** @template {keyof Kept} Name @param {Name} name @returns {Kept[Name] | undefined} */
export const kept = (name) => JSON.parse(sessionStorage.getItem(name) ?? "null") ?? undefined;

/** @template {keyof Kept} Name @param {Name} name @param {Kept[Name] | undefined} value */
export const keep = (name, value) => sessionStorage.setItem(name, JSON.stringify(value ?? null));
