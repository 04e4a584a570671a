// Connects as a user, keeps connecting when the sandbox goes away, and follows the address bar:
// `?as=HANDLE#ROOM`.

/** @import { Channel } from "./socket.js" */
/** @import { Room } from "./types.js" */

import { Api } from "./api.js";
import { ignoreSecondClicks } from "./clicks.js";
import { followContacts } from "./contacts.js";
import { find, setText } from "./dom.js";
import { describe } from "./errors.js";
import { chooseUser, followChoice } from "./identity.js";
import { enterRoom, followMoves, isRoomInView } from "./panes.js";
import { showDisconnected, showNoRoom, showRoom } from "./room.js";
import { askForRoom } from "./room-dialog.js";
import { hideWorkStates, showRooms } from "./room-list.js";
import { Socket } from "./socket.js";
import { forgetMentions, markRead, noteMention, showTitle } from "./unread.js";

const RETRY_MS = 1000;
/** Changes are drawn in batches. A timer also runs in a hidden tab, whose title must keep up. */
const BATCH_MS = 20;

const connection = find("p", "connection");

/** Ends the present connection. */
let session = new AbortController();
/** @type {{ api: Api, socket: Socket, rooms: Map<string, Room> } | undefined} */
let live;
let isShowDue = false;

ignoreSecondClicks();
followMoves(show);
followChoice(() => {
  forgetMentions();
  session.abort();
});
document.addEventListener("visibilitychange", show);
find("button", "new-room").addEventListener("click", newRoom);

for (;;) {
  session = new AbortController();
  let cause = "The socket closed.";
  await connect(session.signal).catch((error) => {
    cause = describe(error);
  });
  live = undefined;
  if (session.signal.aborted) continue;
  session.abort();
  showDisconnected();
  hideWorkStates();
  const promise = `This page goes on, with your drafts, once a sandbox runs at ${location.host}.`;
  setText(connection, `Reconnecting… ${cause} ${promise}`);
  await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
}

/**
 * Returns when the socket has closed. It starts from nothing, since the world may be another.
 * @param {AbortSignal} signal
 */
async function connect(signal) {
  const user = await chooseUser();
  signal.throwIfAborted();
  const socket = new Socket(user.api_key, signal);
  await socket.opened;
  const api = new Api(user, signal);
  const following = [followRooms(api, socket), followContacts(api, socket)];
  await Promise.race([Promise.all(following), socket.closed]);
  await socket.closed;
}

/**
 * @param {Api} api
 * @param {Socket} socket
 */
async function followRooms(api, socket) {
  /** @type {[Channel<unknown, Room>, Channel<unknown, { chat_room_id: string }>]} */
  const [changes, mentions] = await Promise.all([
    socket.join(`user_rooms:${api.user.id}`, api.signal),
    socket.join(`page_mentions:${api.user.id}`, api.signal),
  ]);
  const rooms = new Map((await api.rooms()).map((room) => [room.id, room]));
  changes.listen((event, room) => {
    if (event === "room_removed") rooms.delete(room.id);
    else rooms.set(room.id, room);
    showSoon();
  });
  mentions.listen((_, { chat_room_id: id }) => {
    const room = rooms.get(id);
    const isSeen = id === location.hash.slice(1) && isRoomInView();
    if (!room || isSeen) return;
    noteMention(room);
    showSoon();
  });
  live = { api, socket, rooms };
  setText(connection, "");
  show();
}

function showSoon() {
  if (isShowDue) return;
  isShowDue = true;
  setTimeout(() => {
    isShowDue = false;
    show();
  }, BATCH_MS);
}

function show() {
  if (!live) return;
  const { api, socket, rooms } = live;
  const all = [...rooms.values()];
  const room = rooms.get(location.hash.slice(1)) ?? all[0];
  if (location.hash.slice(1) !== (room?.id ?? "")) {
    history.replaceState(history.state, "", `#${room?.id ?? ""}`);
  }
  if (room && isRoomInView()) markRead(room);
  showRooms(all, room);
  showTitle(all, room);
  if (room) showRoom(api, socket, room, rooms);
  else showNoRoom(newRoom);
}

function newRoom() {
  askForRoom(async (title) => {
    if (!live) throw new Error("The sandbox is not connected.");
    const { api, rooms } = live;
    const room = await api.createRoom(title);
    if (!rooms.has(room.id)) rooms.set(room.id, room);
    enterRoom(room.id);
  });
}
