// Who is in the room, who is working, and the buttons that stop and resume an agent.

/** @import { Api } from "./api.js" */
/** @import { Activity, Person } from "./types.js" */

import { arrange, avatar, button, find, h, setText } from "./dom.js";
import { report } from "./errors.js";

const list = find("ul", "people");
const peopleError = find("div", "people-error");
const working = find("p", "working");

/** @type {WeakMap<Person, ReturnType<typeof newRow>>} */
const rows = new WeakMap();

/**
 * @param {Api} api
 * @param {string} room
 * @param {Person[]} people
 * @param {Map<string, Activity>} activities By the agent's id.
 */
export function showPeople(api, room, people, activities) {
  if (people.length === 0) peopleError.replaceChildren();
  const items = people.map((person) => {
    const row = rows.get(person) ?? newRow(api, room, person);
    rows.set(person, row);
    row.update(activities.get(person.id));
    return row.item;
  });
  arrange(list, items);

  const busy = people.flatMap(({ id, name }) => {
    const activity = activities.get(id);
    return activity?.working ? [`${name} is ${doing(activity)}`] : [];
  });
  setText(working, busy.join(" · "));
}

/**
 * @param {Api} api
 * @param {string} room
 * @param {Person} person
 */
function newRow(api, room, person) {
  let isStopped = false;
  const isAgent = person.type === "Agent";
  const status = h("span");
  const control = button("", () => {
    peopleError.replaceChildren();
    api
      .control(room, person.id, isStopped ? "play" : "stop")
      .catch((error) => report(peopleError, error));
  });
  const name = h("span", { class: "name" }, h("bdi", {}, person.name), status);
  const item = h(
    "li",
    { class: "person" },
    avatar(person.name, isAgent),
    h("div", {}, name, h("span", { class: "note" }, `@${person.handle}`)),
    isAgent && control,
  );

  /** @param {Activity | undefined} activity */
  const update = (activity) => {
    isStopped = activity?.stopped ?? false;
    let state = person.online ? "online" : "offline";
    if (person.id === api.user.id) state = "you";
    else if (isStopped) state = "stopped";
    else if (activity?.working) state = "working";
    status.className = `status ${state}`;
    setText(status, state);
    setText(control, isStopped ? "Resume" : "Stop");
    control.ariaLabel = `${control.textContent} ${person.name}`;
  };
  return { item, update };
}

/** @param {Activity} activity */
function doing({ activity }) {
  switch (activity?.kind) {
    case "tool_call":
      return `calling ${activity.name}`;
    case "memory":
      return "using its memory";
    case "permission":
      return "waiting for permission";
    default:
      return "working";
  }
}
