// The message box. Its text goes only once Band has taken it, and each room keeps its own draft.

/** @import { Api } from "./api.js" */
/** @import { Person, Room } from "./types.js" */

import { find } from "./dom.js";
import { report } from "./errors.js";
import { address } from "./mentions.js";
import { dismiss, suggestFrom, takeKey } from "./suggestions.js";
import { showLatest } from "./transcript.js";

const form = find("form", "composer");
const box = find("textarea", "text");
const sendButton = find("button", "send");
const sendError = find("div", "send-error");
const hint = find("p", "hint");

/**
 * By room, for all but the open one.
 * @type {Map<string, string>}
 */
const drafts = new Map();
/** @type {{ api: Api, room: string } | undefined} */
let target;
/** @type {Person[]} */
let people = [];
let isSending = false;

box.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  if (takeKey(event)) {
    event.preventDefault();
  } else if (event.key === "Enter" && !event.shiftKey) {
    event.preventDefault();
    sendButton.click();
  }
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  send();
});

/**
 * @param {Api} api
 * @param {string} room
 * @param {Map<string, Room>} rooms All that there are.
 */
export function open(api, room, rooms) {
  if (target && target.room !== room) {
    // The draft of a room that is gone could not be reached again, so it stays in the box.
    const stays = rooms.has(target.room) ? "" : box.value;
    drafts.set(target.room, stays ? "" : box.value);
    box.value = [drafts.get(room), stays].filter(Boolean).join("\n");
    people = [];
    suggestFrom(people);
  }
  target = { api, room };
  sendError.replaceChildren();
}

/**
 * @param {Person[]} others
 * @param {boolean} isMember
 */
export function setPeople(others, isMember) {
  people = others;
  suggestFrom(others);
  box.readOnly = !isMember;
  sendButton.disabled = !isMember;
  box.placeholder = isMember ? "Type @ to mention someone" : "You are not in this room";
  hint.textContent = isMember
    ? "Enter sends. Shift+Enter starts a new line."
    : "You see this room because your agent is in it. To write here, have a member add you.";
  hint.classList.toggle("keys", isMember);
}

async function send() {
  const text = box.value;
  if (!target || isSending || !text.trim()) return;
  const { api, room } = target;
  isSending = true;
  form.ariaBusy = "true";
  sendError.replaceChildren();
  dismiss();
  try {
    await api.send(room, address(text.trim(), people));
    // More may have been typed meanwhile, or another room opened.
    /** @param {string} draft */
    const unsent = (draft) => (draft.startsWith(text) ? draft.slice(text.length) : draft);
    if (target.room === room) {
      box.value = unsent(box.value);
      showLatest();
    } else {
      drafts.set(room, unsent(drafts.get(room) ?? ""));
    }
  } catch (error) {
    report(sendError, error);
  }
  isSending = false;
  form.ariaBusy = null;
}
