// Connects as a user, keeps connecting when the sandbox goes away, and follows the address bar:
// `?as=HANDLE#ROOM`.

/** @import { Channel } from "./socket.js" */
/** @import { Room, User } from "./types.js" */

import { Api, users } from "./api.js";
import { askForRoom } from "./dialogs.js";
import { find, h, setText } from "./dom.js";
import { describe } from "./errors.js";
import { showNoRoom, showRoom } from "./room.js";
import { showRooms } from "./room-list.js";
import { Socket } from "./socket.js";

const RETRY_MS = 1000;

const connection = find("p", "connection");
const userChoice = find("select", "user");

/** Ends the present connection. */
let session = new AbortController();
/** @type {{ api: Api, socket: Socket, rooms: Map<string, Room> } | undefined} */
let live;

addEventListener("hashchange", show);
find("button", "new-room").addEventListener("click", newRoom);
userChoice.addEventListener("change", () => {
  history.replaceState(null, "", `?${new URLSearchParams({ as: userChoice.value })}`);
  session.abort();
});

for (;;) {
  session = new AbortController();
  let cause = "The socket closed.";
  await connect(session.signal).catch((error) => {
    cause = describe(error);
  });
  live = undefined;
  if (session.signal.aborted) continue;
  session.abort();
  setText(connection, `Reconnecting… ${cause}`);
  await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
}

/**
 * Returns when the socket has closed. It starts from nothing, since the world may be another.
 * @param {AbortSignal} signal
 */
async function connect(signal) {
  const user = chooseUser(await users());
  signal.throwIfAborted();
  const socket = new Socket(user.api_key, signal);
  await socket.opened;
  await Promise.race([followRooms(new Api(user, signal), socket), socket.closed]);
  await socket.closed;
}

/** @param {User[]} all */
function chooseUser(all) {
  const wanted = new URLSearchParams(location.search).get("as");
  const user = all.find(({ handle }) => handle === wanted) ?? all[0];
  if (!user) throw new Error("The sandbox has no user to act as yet.");
  userChoice.replaceChildren(
    ...all.map(({ handle, name }) => h("option", { value: handle }, name)),
  );
  userChoice.value = user.handle;
  return user;
}

/**
 * @param {Api} api
 * @param {Socket} socket
 */
async function followRooms(api, socket) {
  /** @type {Channel<unknown, Room>} */
  const channel = await socket.join(`user_rooms:${api.user.id}`, api.signal);
  const rooms = new Map((await api.rooms()).map((room) => [room.id, room]));
  let isDue = false;
  channel.listen((event, room) => {
    if (event === "room_removed") rooms.delete(room.id);
    else rooms.set(room.id, room);
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      show();
    });
  });
  live = { api, socket, rooms };
  setText(connection, "");
  show();
}

function show() {
  if (!live) return;
  const { api, socket, rooms } = live;
  const room = rooms.get(location.hash.slice(1)) ?? rooms.values().next().value;
  history.replaceState(null, "", `${location.pathname}${location.search}#${room?.id ?? ""}`);
  showRooms([...rooms.values()], room);
  if (room) showRoom(api, socket, room, rooms);
  else showNoRoom(newRoom);
}

function newRoom() {
  askForRoom(async (title) => {
    if (!live) throw new Error("The sandbox is not connected.");
    const { api, rooms } = live;
    const room = await api.createRoom(title);
    if (!rooms.has(room.id)) rooms.set(room.id, room);
    history.pushState(null, "", `#${room.id}`);
    show();
  });
}
