// Who is in the room, who is working, and the buttons that stop and resume an agent.

/** @import { Api } from "./api.js" */
/** @import { Standing } from "./standings.js" */
/** @import { Activity, Person, Roster } from "./types.js" */

import { oneAtATime } from "./clicks.js";
import { arrange, button, find, h, setText } from "./dom.js";
import { report } from "./errors.js";
import { isAgentHandle, userOf } from "./handles.js";
import { personRow } from "./person-row.js";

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
  // A room that an agent owns is also its user's.
  const ownsRoom = people.some(
    ({ role, handle }) => role === "owner" && userOf(handle) === api.user.handle,
  );
  const items = people.map((person) => {
    const row = rows.get(person) ?? newRow(api, room, person);
    rows.set(person, row);
    const state = roster.isLive ? stateOf(person, standings.get(person.id)) : "unknown";
    row.update(state, ownsRoom && roster.isLive);
    return row.item;
  });
  arrange(list, items);

  const busy = people.flatMap(({ id, name }) => {
    const activity = roster.activities.get(id);
    if (standings.get(id)?.question) return [`${name} is waiting for an approval`];
    return activity?.working ? [`${name} is ${doing(activity)}`] : [];
  });
  setText(working, roster.isLive ? busy.join(" · ") : "");
}

/**
 * @param {Api} api
 * @param {string} room
 * @param {Person} person
 */
function newRow(api, room, person) {
  let isStopped = false;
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
  const buttons = isAgentHandle(person.handle) ? [control] : [];
  const item = personRow(person, `@${person.handle}`, { status, buttons });

  /**
   * @param {string} state
   * @param {boolean} mayStop
   */
  const update = (state, mayStop) => {
    isStopped = state === "stopped";
    const shown = person.id === api.user.id ? "you" : state;
    status.className = `status ${shown}`;
    setText(status, shown);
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
