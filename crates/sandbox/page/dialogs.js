// The dialogs for opening a room and for adding people.

/** @import { Api } from "./api.js" */
/** @import { Person } from "./types.js" */

import { avatar, button, find, h } from "./dom.js";
import { report } from "./errors.js";
import { showPane } from "./panes.js";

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
  let isBusy = false;
  roomForm.onsubmit = async (event) => {
    event.preventDefault();
    if (isBusy) return;
    isBusy = true;
    try {
      await create(find("input", "new-title").value);
      roomForm.reset();
      roomDialog.close();
      showPane("room");
    } catch (error) {
      report(roomError, error);
    }
    isBusy = false;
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
      : "All your agents and contacts are here already. Anyone else must be a contact first.";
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
  const item = h(
    "li",
    { class: "person" },
    avatar(peer.name, peer.type === "Agent"),
    h("div", {}, h("span", { class: "name" }, peer.name), h("span", { class: "note" }, about)),
    button("Add", add, { "aria-label": `Add ${peer.name}` }),
  );
  return item;
}
