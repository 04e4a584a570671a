// The dialog for opening a room.

import { oneAtATime } from "./clicks.js";
import { find } from "./dom.js";
import { report } from "./errors.js";

const dialog = find("dialog", "room-dialog");
const form = find("form", "room-form");
const problem = find("div", "room-dialog-error");

find("button", "room-dialog-close").addEventListener("click", () => dialog.close());

/** @param {(title: string) => Promise<void>} create */
export function askForRoom(create) {
  const submit = oneAtATime(async () => {
    try {
      await create(find("input", "new-title").value);
      form.reset();
      dialog.close();
    } catch (error) {
      report(problem, error);
    }
  });
  form.onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  problem.replaceChildren();
  dialog.showModal();
}
