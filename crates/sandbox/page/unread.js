// Counts the mentions that the reader has not seen, and shows their number in the tab's title.

/** @import { Room } from "./types.js" */

import { find } from "./dom.js";

const elsewhere = find("span", "unread-elsewhere");

/**
 * By the time at which the room was opened, since a restarted sandbox may use the same id again.
 * @type {Map<string, number>}
 */
const counts = new Map();

/** @param {Room} room */
export function unreadIn(room) {
  return counts.get(room.inserted_at) ?? 0;
}

/** @param {Room} room */
export function noteMention(room) {
  counts.set(room.inserted_at, unreadIn(room) + 1);
}

/** @param {Room} room */
export function markRead(room) {
  counts.delete(room.inserted_at);
}

export function forgetMentions() {
  counts.clear();
}

/**
 * @param {Room[]} rooms
 * @param {Room | undefined} current
 */
export function showTitle(rooms, current) {
  const unread = rooms.reduce((sum, room) => sum + unreadIn(room), 0);
  const place = current ? `${current.title} · Band sandbox` : "Band sandbox";
  document.title = unread > 0 ? `(${unread}) ${place}` : place;
  elsewhere.hidden = unread === 0;
}
