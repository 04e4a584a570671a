// A narrow window shows one of the three panes at a time.

import { find } from "./dom.js";

const HEADINGS = {
  rooms: find("h2", "rooms-heading"),
  room: find("h1", "title"),
  people: find("h2", "people-heading"),
};

/**
 * The focus moves along, since the control that had it may be hidden now.
 * @param {keyof typeof HEADINGS} pane
 */
export function showPane(pane) {
  document.body.dataset.pane = pane;
  HEADINGS[pane].focus();
}

find("button", "show-rooms").addEventListener("click", () => showPane("rooms"));
find("button", "show-people").addEventListener("click", () => showPane("people"));
find("button", "hide-people").addEventListener("click", () => showPane("room"));
find("button", "skip").addEventListener("click", () => {
  showPane("room");
  find("textarea", "text").focus();
});
