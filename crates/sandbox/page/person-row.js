// Someone in a list: of the room's people, or in a dialog.

/** @import { Named } from "./types.js" */

import { avatar, h } from "./dom.js";
import { isAgentHandle } from "./handles.js";

/**
 * @param {Named} person
 * @param {string} note
 * @param {{ status?: HTMLElement, buttons?: HTMLElement[] }} extras
 */
export function personRow({ name, handle }, note, { status, buttons = [] } = {}) {
  const heading = h("span", { class: "name" }, h("bdi", {}, name), status);
  return h(
    "li",
    { class: "person" },
    avatar(name, isAgentHandle(handle)),
    h("div", {}, heading, h("span", { class: "note" }, note)),
    ...buttons,
  );
}
