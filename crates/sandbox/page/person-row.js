// Someone in a list of a dialog.

/** @import { Named } from "./types.js" */

import { avatar, h } from "./dom.js";

/**
 * @param {Named} person
 * @param {string} note
 * @param {HTMLElement[]} buttons
 */
export function personRow({ name, handle }, note, ...buttons) {
  return h(
    "li",
    { class: "person" },
    // Only an agent's handle has a slash.
    avatar(name, handle.includes("/")),
    h("div", {}, h("span", { class: "name" }, name), h("span", { class: "note" }, note)),
    ...buttons,
  );
}
