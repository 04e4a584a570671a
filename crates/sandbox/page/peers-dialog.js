// The dialog for adding people to a room.

/** @import { Api } from "./api.js" */
/** @import { Person } from "./types.js" */

import { oneAtATime } from "./clicks.js";
import { button, find } from "./dom.js";
import { report } from "./errors.js";
import { personRow } from "./person-row.js";

const dialog = find("dialog", "peers-dialog");
const peers = find("ul", "peers");
const note = find("p", "peers-note");
const problem = find("div", "peers-error");
const done = find("button", "peers-close");

done.addEventListener("click", () => dialog.close());

/**
 * @param {Api} api
 * @param {string} room
 */
export async function askForPeople(api, room) {
  peers.replaceChildren();
  problem.replaceChildren();
  note.textContent = "Loading…";
  dialog.showModal();
  api.signal.addEventListener("abort", () => dialog.close());
  try {
    const found = await api.peers(room);
    peers.replaceChildren(...found.map((peer) => peerRow(api, room, peer)));
    peers.querySelector("button")?.focus();
    note.textContent = found.length
      ? "You can add your own agents and your contacts."
      : "All your agents and contacts are here already. To add anyone else, ask them under Contacts.";
  } catch (error) {
    note.textContent = "";
    report(problem, error, () => askForPeople(api, room));
  }
}

/**
 * @param {Api} api
 * @param {string} room
 * @param {Person} peer
 */
function peerRow(api, room, peer) {
  const add = async () => {
    problem.replaceChildren();
    try {
      await api.add(room, peer.id);
      const neighbour = item.nextElementSibling ?? item.previousElementSibling;
      (neighbour?.querySelector("button") ?? done).focus();
      item.remove();
      note.textContent = `${peer.name} is in the room now.`;
    } catch (error) {
      report(problem, error);
    }
  };
  const about = [`@${peer.handle}`, peer.description].filter(Boolean).join(" · ");
  const addButton = button("Add", oneAtATime(add), { "aria-label": `Add ${peer.name}` });
  const item = personRow(peer, about, { buttons: [addButton] });
  return item;
}
