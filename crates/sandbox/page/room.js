// The open room: joins its topics, reads its state, and hands both to the parts that show them.

/** @import { Channel, Socket } from "./socket.js" */
/** @import { Timeline } from "./timeline.js" */
/** @import { Activity, Message, Person, Room, Roster } from "./types.js" */

import { Api } from "./api.js";
import * as composer from "./composer.js";
import { showContacts } from "./contacts.js";
import { button, find, h, setText } from "./dom.js";
import { report } from "./errors.js";
import { leavePeoplePane } from "./panes.js";
import { askForPeople } from "./peers-dialog.js";
import { showPeople } from "./people.js";
import { updateRows } from "./rows.js";
import { standingsOf } from "./standings.js";
import { rankAgentsBy } from "./suggestions.js";
import * as transcript from "./transcript.js";

const title = find("h1", "title");
const roomId = find("code", "room-id");
const roomError = find("div", "room-error");
const noRoom = find("div", "no-room");
const noMessages = find("div", "no-messages");
const addButton = find("button", "add-people");

/** @type {{ id: string, api: Api, socket: Socket, visit: AbortController } | undefined} */
let current;
/**
 * It is missing until the room's people have been read.
 * @type {Roster | undefined}
 */
let roster;

addButton.addEventListener("click", addPeople);
transcript.followDraws(showStandings);

/**
 * @param {Api} api
 * @param {Socket} socket
 * @param {Room} room
 * @param {Map<string, Room>} rooms All that there are.
 */
export function showRoom(api, socket, room, rooms) {
  setText(title, room.title);
  setText(roomId, room.id);
  document.body.classList.add("has-room");
  noRoom.hidden = true;
  if (current?.id === room.id && current.socket === socket) return;

  if (current?.id !== room.id || current.api.user.id !== api.user.id) {
    roster = undefined;
    transcript.clear();
    const nobody = { people: new Map(), activities: new Map(), isLive: false };
    showPeople(api, room.id, nobody, new Map());
  }
  composer.open(api.user, room, rooms);
  visit(api, socket, room.id);
}

/** The messages stay, but what the page knew of the people's states no longer holds. */
export function showDisconnected() {
  if (!roster?.isLive) return;
  roster.isLive = false;
  transcript.redraw();
}

/** @param {() => void} create */
export function showNoRoom(create) {
  current?.visit.abort();
  current = undefined;
  composer.close();
  setText(title, "Band sandbox");
  roomError.replaceChildren();
  document.body.classList.remove("has-room");
  leavePeoplePane();
  noRoom.hidden = false;
  noRoom.replaceChildren(
    h("h2", {}, "No rooms yet"),
    h("p", {}, "Open a room, add one of your agents or contacts, and mention them."),
    h(
      "div",
      { class: "actions" },
      button("Open a room", create, { class: "primary" }),
      button("Find a contact", showContacts),
    ),
  );
}

/**
 * @param {Api} api
 * @param {Socket} socket
 * @param {string} id
 */
function visit(api, socket, id) {
  current?.visit.abort();
  current = { id, api, socket, visit: new AbortController() };
  roomError.replaceChildren();
  const signal = AbortSignal.any([api.signal, current.visit.signal]);
  follow(new Api(api.user, signal), socket, id).catch((error) => {
    report(roomError, error, () => visit(api, socket, id));
  });
}

/**
 * @param {Api} api
 * @param {Socket} socket
 * @param {string} id
 */
async function follow(api, socket, id) {
  /**
   * @type {[
   *   Channel<unknown, Message>,
   *   Channel<unknown, Person>,
   *   Channel<{ agents: Activity[] }, Activity>,
   * ]}
   */
  const [chat, participants, work] = await Promise.all([
    socket.join(`chat_room:${id}`, api.signal),
    socket.join(`room_participants:${id}`, api.signal),
    socket.join(`room_activity:${id}`, api.signal),
  ]);
  chat.listen((_, message) => transcript.receive(message));
  transcript.open(api, id);

  const people = new Map((await api.participants(id)).map((person) => [person.id, person]));
  const activities = new Map(work.response.agents.map((agent) => [agent.agent_id, agent]));
  const showRoster = () => {
    const others = [...people.values()].filter((person) => person.id !== api.user.id);
    const isMember = people.has(api.user.id);
    addButton.disabled = !isMember;
    composer.setPeople(others, isMember);
    noMessages.replaceChildren(...advice(others, isMember));
  };

  participants.listen((event, person) => {
    const known = people.get(person.id);
    if (event === "participant_added") {
      people.set(person.id, person);
      showRoster();
    } else if (event === "participant_removed") {
      people.delete(person.id);
      activities.delete(person.id);
      showRoster();
    } else if (event === "participant_presence_changed" && known) {
      known.online = person.online;
    }
    transcript.redraw();
  });
  work.listen((_, activity) => {
    activities.set(activity.agent_id, activity);
    transcript.redraw();
  });
  roster = { people, activities, isLive: true };
  showRoster();
  transcript.redraw();
}

/**
 * How things stand with the agents follows from both the roster and the messages.
 * @param {Timeline} timeline
 */
function showStandings(timeline) {
  if (!current || !roster) return;
  const { api, id } = current;
  const standings = standingsOf(timeline, roster);
  updateRows({ user: api.user, roster, standings });
  showPeople(api, id, roster, standings);
  rankAgentsBy(standings);
}

/**
 * What to do in a room without messages.
 * @param {Person[]} others
 * @param {boolean} isMember
 */
function advice(others, isMember) {
  const heading = h("h2", {}, "No messages yet");
  if (!isMember) return [heading, h("p", {}, "What is said here will show as it happens.")];
  if (others.length > 0) {
    return [
      heading,
      h("p", {}, "Type @ below and choose a name. An agent hears only its mentions."),
    ];
  }
  return [
    h("h2", {}, "Only you are here"),
    h("p", {}, "Add an agent or a contact, then mention them."),
    button("Add someone", addPeople, { class: "primary" }),
  ];
}

function addPeople() {
  if (current) askForPeople(current.api, current.id);
}
