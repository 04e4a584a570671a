// The list of rooms.

/** @import { Room } from "./types.js" */

import { arrange, find, h } from "./dom.js";
import { showPane } from "./panes.js";

const list = find("ul", "rooms");
/** @type {Map<string, { item: HTMLElement, link: HTMLElement, room?: Room }>} */
let rows = new Map();

/** @param {Room} room */
export function titleOf(room) {
  return room.title || "Untitled room";
}

/**
 * @param {Room[]} rooms
 * @param {Room | undefined} current
 */
export function showRooms(rooms, current) {
  const earlier = rows;
  rows = new Map();
  for (const room of rooms) {
    const row = earlier.get(room.id) ?? newRow(room.id);
    if (row.room !== room) row.link.replaceChildren(...summary(room));
    row.link.ariaCurrent = room === current ? "page" : null;
    rows.set(room.id, { ...row, room });
  }
  arrange(
    list,
    [...rows.values()].map(({ item }) => item),
  );
}

/** @param {string} id */
function newRow(id) {
  const link = h("a", { href: `#${id}` });
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    // Following the link would move the focus, to an element of that id if there is one.
    event.preventDefault();
    history.pushState(null, "", `#${id}`);
    dispatchEvent(new HashChangeEvent("hashchange"));
    showPane("room");
  });
  return { item: h("li", {}, link), link, room: undefined };
}

/** @param {Room} room */
function summary(room) {
  const agents = room.agents.map(({ name }) => name).join(", ");
  const status = room.work_status;
  return [
    h("span", { class: "name", dir: "auto" }, titleOf(room)),
    h("span", { class: `status ${status}` }, status !== "idle" && status),
    h("span", { class: "note" }, agents || "No agents"),
  ];
}
