// The dialog in which a user asks for contacts, and answers those who ask.

/** @import { Api } from "./api.js" */
/** @import { Socket } from "./socket.js" */
/** @import { ContactRequest } from "./types.js" */

import { oneAtATime } from "./clicks.js";
import { badge, button, find, h } from "./dom.js";
import { report } from "./errors.js";
import { knownUsers } from "./identity.js";
import { personRow } from "./person-row.js";

const dialog = find("dialog", "contacts-dialog");
const form = find("form", "contact-form");
const handleField = find("input", "contact-handle");
const suggestions = find("datalist", "known-users");
const list = find("ul", "contacts");
const problem = find("div", "contacts-error");
const requestCount = find("span", "request-count");

/** @type {Api | undefined} */
let current;
/** Only the reply to the last reading is shown. */
let readings = 0;

const askOnce = oneAtATime(ask);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  askOnce();
});
find("button", "show-contacts").addEventListener("click", showContacts);
find("button", "contacts-close").addEventListener("click", () => dialog.close());

export function showContacts() {
  const others = knownUsers().filter(({ id }) => id !== current?.user.id);
  suggestions.replaceChildren(
    ...others.map(({ handle, name }) => h("option", { value: handle }, name)),
  );
  problem.replaceChildren();
  dialog.showModal();
  refresh();
}

/**
 * Opens the dialog with a request that is ready to be sent.
 * @param {string} handle
 */
export function proposeContact(handle) {
  handleField.value = handle;
  showContacts();
}

/**
 * Keeps the dialog, and the count on its button, up to date.
 * @param {Api} api
 * @param {Socket} socket
 */
export async function followContacts(api, socket) {
  const channel = await socket.join(`user_contacts:${api.user.id}`, api.signal);
  current = api;
  list.replaceChildren();
  channel.listen(refresh);
  refresh();
}

async function refresh() {
  const api = current;
  if (!api) return;
  const reading = ++readings;
  try {
    const [received, sent, contacts] = await Promise.all([
      api.receivedRequests(),
      dialog.open ? api.sentRequests() : [],
      dialog.open ? api.contacts() : [],
    ]);
    if (reading !== readings) return;
    requestCount.replaceChildren(received.length > 0 ? badge(received.length, "waiting") : "");
    list.replaceChildren(
      ...received.map((request) => receivedRow(api, request)),
      ...sent.map(({ recipient }) => personRow(recipient, "Has not answered yet")),
      ...contacts.map(({ user }) => personRow(user, `@${user.handle} is your contact`)),
    );
  } catch (error) {
    report(problem, error, refresh);
  }
}

async function ask() {
  problem.replaceChildren();
  try {
    await current?.requestContact(handleField.value.trim());
    form.reset();
    await refresh();
  } catch (error) {
    report(problem, error);
  }
}

/**
 * @param {Api} api
 * @param {ContactRequest} request
 */
function receivedRow(api, { id, requester, message }) {
  /**
   * @param {string} label
   * @param {"approve" | "reject"} answer
   */
  const answerButton = (label, answer) => {
    const send = async () => {
      problem.replaceChildren();
      // This row is about to go.
      handleField.focus();
      await api.answerRequest(id, answer).catch((error) => report(problem, error));
    };
    return button(label, oneAtATime(send), { "aria-label": `${label} ${requester.name}` });
  };
  const note = message || "Wants to be your contact";
  const buttons = [answerButton("Accept", "approve"), answerButton("Decline", "reject")];
  return personRow(requester, note, { buttons });
}
