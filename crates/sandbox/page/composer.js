// The message box. It shows one draft at a time, whose text goes only once Band has taken it.

/** @import { Draft } from "./drafts.js" */
/** @import { Person, Room, User } from "./types.js" */

import { Api } from "./api.js";
import { proposeContact } from "./contacts.js";
import { button, find, h } from "./dom.js";
import { adoptStrays, draftFor, saveDrafts } from "./drafts.js";
import { describe, isFinal, report } from "./errors.js";
import { knownUsers } from "./identity.js";
import { askForPeople } from "./peers-dialog.js";
import { NotInRoom, sendDraft, settleDoubt } from "./sending.js";
import { dismiss, suggestFrom, takeKey } from "./suggestions.js";
import { showLatest } from "./transcript.js";
import { showTray } from "./tray.js";

const form = find("form", "composer");
const box = find("textarea", "text");
const sendButton = find("button", "send");
const attachButton = find("button", "attach");
const sendError = find("div", "send-error");
const warning = find("div", "send-warning");
const hint = find("p", "hint");

/** @type {{ api: Api, draft: Draft, people?: Person[] } | undefined} */
let current;
/**
 * The drafts that are on their way. A slow one holds up no other.
 * @type {Set<Draft>}
 */
const busy = new Set();

box.addEventListener("input", () => {
  if (current) current.draft.text = box.value;
  saveDrafts();
});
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
  send({ allowsOutsiders: false });
});

/**
 * @param {User} user
 * @param {Room} room
 * @param {Map<string, Room>} rooms All that the user has.
 */
export function open(user, room, rooms) {
  const draft = draftFor(user, room);
  // Without a signal, a send is seen through even if the reader leaves or the socket drops.
  const api = new Api(user);
  if (current?.draft !== draft) suggestFrom([]);
  current = { api, draft };
  clearAlerts();

  const origins = adoptStrays(draft, knownUsers(), rooms).map((title) => `“${title}”`);
  if (origins.length > 0) {
    warning.append(`You wrote this in ${origins.join(" and ")}, which you can no longer open.`);
  }
  showDraft();
  if (document.activeElement === document.body) box.focus();
  // If this look fails, the next send makes up for it.
  if (draft.doubt) whileBusy(draft, () => settleDoubt(api, draft)).catch(() => undefined);
}

export function close() {
  current = undefined;
  showDraft();
}

/**
 * @param {Person[]} others
 * @param {boolean} isMember
 */
export function setPeople(others, isMember) {
  if (current) current.people = others;
  suggestFrom(others);
  box.readOnly = !isMember;
  sendButton.disabled = !isMember;
  attachButton.disabled = !isMember;
  box.placeholder = isMember ? "Type @ to mention someone" : "You are not in this room";
  hint.textContent = isMember
    ? "Enter sends. Shift+Enter starts a new line. Type / for a host's commands."
    : "You see this room because your agent is in it. To write here, have a member add you.";
  hint.classList.toggle("keys", isMember);
}

function showDraft() {
  const text = current?.draft.text ?? "";
  // Setting an equal text would still move the caret.
  if (box.value !== text) box.value = text;
  form.ariaBusy = current && busy.has(current.draft) ? "true" : null;
  showTray(current?.draft);
}

function clearAlerts() {
  sendError.replaceChildren();
  warning.replaceChildren();
}

/** @param {{ allowsOutsiders: boolean }} options */
async function send({ allowsOutsiders }) {
  if (!current || busy.has(current.draft)) return;
  const { api, draft, people } = current;
  clearAlerts();
  dismiss();
  if (!draft.text.trim()) {
    if (draft.files.length > 0) report(sendError, "Type @ and choose who should get the file.");
    return;
  }
  try {
    await whileBusy(draft, () => sendDraft(api, draft, { people, allowsOutsiders }));
    if (current?.draft === draft) showLatest();
  } catch (error) {
    showFailure(error, api, draft);
  }
}

/**
 * @param {Draft} draft
 * @param {() => Promise<unknown>} work
 */
async function whileBusy(draft, work) {
  if (busy.has(draft)) return;
  busy.add(draft);
  showDraft();
  try {
    await work();
  } finally {
    busy.delete(draft);
    showDraft();
  }
}

/**
 * @param {unknown} error
 * @param {Api} api
 * @param {Draft} draft
 */
function showFailure(error, api, draft) {
  if (current?.draft !== draft) {
    report(sendError, `Your message in “${draft.title}” is still a draft. ${describe(error)}`);
  } else if (error instanceof NotInRoom) {
    warnOfOutsiders(error, api, draft.room);
  } else {
    const retry = () => sendAgain({ allowsOutsiders: false });
    report(sendError, error, isFinal(error) ? undefined : retry);
  }
}

/**
 * @param {NotInRoom} error
 * @param {Api} api
 * @param {string} room
 */
function warnOfOutsiders({ message, peers, strangers: [stranger] }, api, room) {
  /**
   * @param {string} label
   * @param {() => unknown} action
   */
  const offer = (label, action) =>
    warning.append(
      button(label, () => {
        clearAlerts();
        action();
      }),
    );
  warning.replaceChildren(h("span", {}, message));
  if (peers.length > 0) offer("Add them", () => askForPeople(api, room));
  if (stranger) offer("Open Contacts", () => proposeContact(stranger.handle));
  offer("Send anyway", () => sendAgain({ allowsOutsiders: true }));
}

/** @param {{ allowsOutsiders: boolean }} options */
function sendAgain(options) {
  box.focus();
  send(options);
}
