// What each user has written in each room and not yet sent. The texts survive a reload of the tab.

/** @import { Room, User } from "./types.js" */

/**
 * A send that got no clear reply, and may have been stored.
 * @typedef {object} Doubt
 * @property {string} text As it was typed.
 * @property {string} content As Band would have stored it.
 * @property {string} since The sandbox's time just before the send.
 */

/**
 * @typedef {object} Draft
 * @property {string} user A handle, which unlike an id means the same in a new sandbox.
 * @property {string} room
 * @property {string} title The room's.
 * @property {string} text
 * @property {File[]} files
 * @property {Doubt} [doubt]
 */

const STORAGE_KEY = "drafts";

const drafts = restore();

/**
 * Always the same object for one user and room. Call `saveDrafts` after changing it.
 * @param {User} user
 * @param {Room} room
 */
export function draftFor({ handle }, { id, title }) {
  const known = drafts.find((draft) => draft.user === handle && draft.room === id);
  if (known) return Object.assign(known, { title });
  /** @type {Draft} */
  const draft = { user: handle, room: id, title, text: "", files: [] };
  drafts.push(draft);
  return draft;
}

export function saveDrafts() {
  const written = drafts.filter(({ text }) => text).map((draft) => ({ ...draft, files: [] }));
  try {
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify(written));
  } catch {
    // Where storage is full or forbidden, the drafts last until the next reload.
  }
}

/**
 * Moves into `draft` those that nobody could reach again, because their room or their user is gone.
 * @param {Draft} draft
 * @param {User[]} users All that there are.
 * @param {Map<string, Room>} rooms All that the draft's user has.
 * @returns {string[]} The titles of the rooms that they were written for.
 */
export function adoptStrays(draft, users, rooms) {
  /** @param {Draft} other */
  const isOutOfReach = ({ user, room }) =>
    user === draft.user ? !rooms.has(room) : !users.some(({ handle }) => handle === user);
  const written = drafts.filter(({ text, files }) => text || files.length > 0);
  const strays = written.filter(isOutOfReach);
  for (const stray of strays) {
    draft.text = [draft.text, stray.text].filter(Boolean).join("\n");
    draft.files.push(...stray.files);
    Object.assign(stray, { text: "", files: [], doubt: undefined });
  }
  saveDrafts();
  return strays.map(({ title }) => title);
}

/** @returns {Draft[]} */
function restore() {
  try {
    return JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "[]");
  } catch {
    return [];
  }
}
