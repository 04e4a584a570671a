// Whom the page acts as, which the address names with `?as=HANDLE`.

/** @import { User } from "./types.js" */

import { users } from "./additions.js";
import { find, h, setText } from "./dom.js";

const choice = find("select", "user");
const wrongUser = find("p", "wrong-user");

/** @type {User[]} */
let all = [];

/** The users that the sandbox had when the page last connected. */
export function knownUsers() {
  return all;
}

/** @param {() => void} listener Called when the reader has chosen another user. */
export function followChoice(listener) {
  choice.addEventListener("change", () => {
    const query = new URLSearchParams({ as: choice.value });
    history.replaceState(history.state, "", `?${query}${location.hash}`);
    listener();
  });
}

/** The user whom the address names by handle or by name, in any case, or else the first. */
export async function chooseUser() {
  all = await users();
  const typed = new URLSearchParams(location.search).get("as");
  const wanted = typed?.replace(/^@/, "").toLowerCase();
  const named =
    all.find(({ handle }) => handle.toLowerCase() === wanted) ??
    all.find(({ name }) => name.toLowerCase() === wanted);
  const user = named ?? all[0];
  if (!user) throw new Error("The sandbox has no user to act as yet.");

  choice.replaceChildren(...all.map(({ handle, name }) => h("option", { value: handle }, name)));
  choice.value = user.handle;
  const warning = `This sandbox has no user “${typed}”, so you are acting as ${user.name}.`;
  setText(wrongUser, typed && !named ? warning : "");
  return user;
}
