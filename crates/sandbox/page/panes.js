// A narrow window shows one of the three panes at a time. Each has an entry in the history, so that
// the browser's Back leaves the pane and not the room.

import { find } from "./dom.js";

const HEADINGS = {
  rooms: find("h2", "rooms-heading"),
  room: find("h1", "title"),
  people: find("h2", "people-heading"),
};
/** @typedef {keyof typeof HEADINGS} Pane */

const box = find("textarea", "text");
const isNarrow = matchMedia("(width < 56rem)");
const isTouched = matchMedia("(pointer: coarse)");
/** @type {(() => void) | undefined} */
let onMove;

document.body.dataset.pane = currentPane();
addEventListener("popstate", showPane);
find("button", "show-rooms").addEventListener("click", () => openPane("rooms"));
find("button", "show-people").addEventListener("click", () => openPane("people"));
find("button", "hide-people").addEventListener("click", () => history.back());
find("button", "skip").addEventListener("click", () => {
  if (currentPane() !== "room") openPane("room");
  box.focus();
});
for (const dialog of document.querySelectorAll("dialog")) {
  dialog.addEventListener("close", focusPane);
}

/** @param {() => void} listener Called when the reader has gone to another room or pane. */
export function followMoves(listener) {
  onMove = listener;
}

/** @param {string} id */
export function enterRoom(id) {
  history.pushState(null, "", `#${id}`);
  showPane();
}

/** Without a room there are no people to show. */
export function leavePeoplePane() {
  if (currentPane() !== "people") return;
  history.replaceState(null, "");
  document.body.dataset.pane = "room";
}

export function isRoomInView() {
  return !document.hidden && (!isNarrow.matches || currentPane() === "room");
}

/** Gives the focus to the message box, unless it is hidden or would raise a keyboard on screen. */
export function focusPane() {
  const isBoxShown = box.checkVisibility({ visibilityProperty: true });
  if (isBoxShown && !isTouched.matches) box.focus();
  else HEADINGS[currentPane()].focus();
}

/** @returns {Pane} */
function currentPane() {
  return history.state?.pane ?? "room";
}

/** @param {Pane} pane */
function openPane(pane) {
  history.pushState({ pane }, "");
  showPane();
}

/** The focus moves along, since the control that had it may be hidden now. */
function showPane() {
  document.body.dataset.pane = currentPane();
  onMove?.();
  focusPane();
}
