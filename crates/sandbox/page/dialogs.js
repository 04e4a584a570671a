// The dialogs for opening a room and for adding people.

/** @import { Api } from "./api.js" */
/** @import { Person } from "./types.js" */

import { oneAtATime } from "./clicks.js";
import { button, find } from "./dom.js";
import { report } from "./errors.js";
import { personRow } from "./person-row.js";

const roomDialog = find("dialog", "room-dialog");
const roomForm = find("form", "room-form");
const roomError = find("div", "room-dialog-error");
const peersDialog = find("dialog", "peers-dialog");
const peers = find("ul", "peers");
const peersNote = find("p", "peers-note");
const peersError = find("div", "peers-error");
const done = find("button", "peers-close");

find("button", "room-dialog-close").addEventListener("click", () => roomDialog.close());
done.addEventListener("click", () => peersDialog.close());

/** @param {(title: string) => Promise<void>} create */
export function askForRoom(create) {
  const submit = oneAtATime(async () => {
    try {
      await create(find("input", "new-title").value);
      roomForm.reset();
      roomDialog.close();
    } catch (error) {
      report(roomError, error);
    }
  });
  roomForm.onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  roomError.replaceChildren();
  roomDialog.showModal();
}

/**
 * @param {Api} api
 * @param {string} room
 */
export async function askForPeople(api, room) {
  peers.replaceChildren();
  peersError.replaceChildren();
  peersNote.textContent = "Loading…";
  peersDialog.showModal();
  api.signal.addEventListener("abort", () => peersDialog.close());
  try {
    const found = await api.peers(room);
    peers.replaceChildren(...found.map((peer) => peerRow(api, room, peer)));
    peers.querySelector("button")?.focus();
    peersNote.textContent = found.length
      ? "You can add your own agents and your contacts."
      : "All your agents and contacts are here already. To add anyone else, ask them under Contacts.";
  } catch (error) {
    peersNote.textContent = "";
    report(peersError, error, () => askForPeople(api, room));
  }
}

/**
 * @param {Api} api
 * @param {string} room
 * @param {Person} peer
 */
function peerRow(api, room, peer) {
  const add = async () => {
    peersError.replaceChildren();
    try {
      await api.add(room, peer.id);
      const neighbour = item.nextElementSibling ?? item.previousElementSibling;
      (neighbour?.querySelector("button") ?? done).focus();
      item.remove();
      peersNote.textContent = `${peer.name} is in the room now.`;
    } catch (error) {
      report(peersError, error);
    }
  };
  const about = [`@${peer.handle}`, peer.description].filter(Boolean).join(" · ");
  const addButton = button("Add", oneAtATime(add), { "aria-label": `Add ${peer.name}` });
  const item = personRow(peer, about, addButton);
  return item;
}
