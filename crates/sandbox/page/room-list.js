// The list of rooms.

/** @import { Room } from "./types.js" */

import { arrange, badge, find, h } from "./dom.js";
import { enterRoom } from "./panes.js";
import { unreadIn } from "./unread.js";

const list = find("ul", "rooms");
/** @type {Map<string, { item: HTMLElement, link: HTMLElement, room?: Room, unread?: number }>} */
let rows = new Map();

/**
 * @param {Room[]} rooms
 * @param {Room | undefined} current
 */
export function showRooms(rooms, current) {
  const earlier = rows;
  rows = new Map();
  for (const room of rooms) {
    const row = earlier.get(room.id) ?? newRow(room.id);
    const unread = unreadIn(room);
    const hasChanged = row.room !== room || row.unread !== unread;
    if (hasChanged) row.link.replaceChildren(...summary(room, unread));
    row.link.ariaCurrent = room === current ? "page" : null;
    rows.set(room.id, { ...row, room, unread });
  }
  arrange(
    list,
    [...rows.values()].map(({ item }) => item),
  );
}

/** Without a connection, the page cannot know in which rooms an agent is working. */
export function hideWorkStates() {
  for (const status of list.querySelectorAll(".status")) status.replaceChildren();
}

/** @param {string} id */
function newRow(id) {
  const link = h("a", { href: `#${id}` });
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    // Following the link would move the focus, to an element of that id if there is one.
    event.preventDefault();
    enterRoom(id);
  });
  return { item: h("li", {}, link), link, room: undefined, unread: undefined };
}

/**
 * @param {Room} room
 * @param {number} unread
 */
function summary(room, unread) {
  const agents = room.agents.map(({ name }) => name).join(", ");
  const status = room.work_status;
  return [
    h("span", { class: "name", dir: "auto" }, room.title),
    unread > 0
      ? badge(unread, unread === 1 ? "new mention" : "new mentions")
      : h("span", { class: `status ${status}` }, status !== "idle" && status),
    h("span", { class: "note" }, agents || "No agents"),
  ];
}
