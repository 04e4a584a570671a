// Who is in the room, who is working, and the buttons that stop and resume an agent.

/** @import { Api } from "./api.js" */
/** @import { Standing } from "./standings.js" */
/** @import { Activity, Person, Roster, User } from "./types.js" */

import { oneAtATime } from "./clicks.js";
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
 * @param {Roster} roster
 * @param {Map<string, Standing>} standings
 */
export function showPeople(api, room, roster, standings) {
  const people = [...roster.people.values()];
  if (people.length === 0) peopleError.replaceChildren();
  const mayStop = people.some((person) => person.role === "owner" && isOwn(person, api.user));
  const items = people.map((person) => {
    const row = rows.get(person) ?? newRow(api, room, person);
    rows.set(person, row);
    row.update(standings.get(person.id), mayStop);
    return row.item;
  });
  arrange(list, items);

  const busy = people.flatMap(({ id, name }) => {
    const activity = roster.activities.get(id);
    if (standings.get(id)?.question) return [`${name} is waiting for an approval`];
    return activity?.working ? [`${name} is ${doing(activity)}`] : [];
  });
  setText(working, busy.join(" · "));
}

/**
 * Whether a person is this user, or an agent of theirs.
 * @param {Person} person
 * @param {User} user
 */
function isOwn({ handle }, user) {
  return handle.split("/")[0] === user.handle;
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
  const toggle = async () => {
    peopleError.replaceChildren();
    try {
      await api.control(room, person.id, isStopped ? "play" : "stop");
    } catch (error) {
      report(peopleError, error);
    }
  };
  const control = button("", oneAtATime(toggle));
  const name = h("span", { class: "name" }, h("bdi", {}, person.name), status);
  const item = h(
    "li",
    { class: "person" },
    avatar(person.name, isAgent),
    h("div", {}, name, h("span", { class: "note" }, `@${person.handle}`)),
    isAgent && control,
  );

  /**
   * @param {Standing | undefined} standing
   * @param {boolean} mayStop
   */
  const update = (standing, mayStop) => {
    isStopped = standing?.isStopped ?? false;
    const state = person.id === api.user.id ? "you" : stateOf(person, standing);
    status.className = `status ${state}`;
    setText(status, state);
    setText(control, isStopped ? "Resume" : "Stop");
    control.ariaLabel = `${control.textContent} ${person.name}`;
    control.hidden = !mayStop;
  };
  return { item, update };
}

/**
 * @param {Person} person
 * @param {Standing | undefined} standing
 */
function stateOf({ online }, standing) {
  if (standing?.isStopped) return "stopped";
  if (standing?.question) return "asking";
  if (standing?.isWorking) return "working";
  if (!online) return "offline";
  return standing?.isPaused ? "paused" : "online";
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
