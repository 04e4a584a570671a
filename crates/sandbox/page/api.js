// The sandbox's REST routes, as one user calls them.

/** @import { Message, Page, Person, Room, User } from "./types.js" */

import { Refusal } from "./errors.js";

/** The most that Band puts on one page. */
const PAGE_SIZE = "100";

/**
 * Whom the page can act as, oldest first.
 * @returns {Promise<User[]>}
 */
export async function users() {
  return (await request("/page/users", {})).data;
}

export class Api {
  /**
   * @param {User} user
   * @param {AbortSignal} signal Calls off reads. A write is always seen through.
   */
  constructor(user, signal) {
    this.user = user;
    this.signal = signal;
  }

  /** @returns {Promise<Room[]>} */
  rooms() {
    return this.#all("chats", { include: "agent_rooms", order: "asc" });
  }

  /**
   * @param {string} title
   * @returns {Promise<Room>}
   */
  async createRoom(title) {
    return (await this.#post("chats", { chat: { title } })).data;
  }

  /**
   * @param {string} room
   * @returns {Promise<Person[]>}
   */
  participants(room) {
    return this.#all(inRoom(room, "participants"), {});
  }

  /**
   * Who could be added to a room.
   * @param {string} room
   * @returns {Promise<Person[]>}
   */
  peers(room) {
    return this.#all("peers", { not_in_chat: room });
  }

  /**
   * @param {string} room
   * @param {string} person
   */
  async add(room, person) {
    await this.#post(inRoom(room, "participants"), { participant: { participant_id: person } });
  }

  /**
   * @param {string} room
   * @param {{ before?: string, after?: string, around?: string }} anchor Without one, the newest.
   * @returns {Promise<Page<Message>>}
   */
  messages(room, anchor) {
    return this.#get(inRoom(room, "messages"), { limit: PAGE_SIZE, ...anchor });
  }

  /**
   * @param {string} room
   * @param {{ content: string, mentions: { id: string }[] }} message
   */
  async send(room, message) {
    await this.#post(inRoom(room, "messages"), { message });
  }

  /**
   * @param {string} room
   * @param {string} agent
   * @param {"stop" | "play"} mode
   */
  async control(room, agent, mode) {
    await this.#post(inRoom(room, `agents/${mode}`), { agent_id: agent });
  }

  /**
   * @template T
   * @param {string} path
   * @param {Record<string, string>} query
   */
  async #all(path, query) {
    /** @type {T[]} */
    const items = [];
    for (let page = 1; ; page++) {
      /** @type {Page<T>} */
      const reply = await this.#get(path, { ...query, page: String(page), page_size: PAGE_SIZE });
      items.push(...reply.data);
      if (page >= (reply.metadata.total_pages ?? 0)) return items;
    }
  }

  /**
   * @param {string} path
   * @param {Record<string, string>} query
   */
  #get(path, query) {
    const headers = { "X-API-Key": this.user.api_key };
    const url = `/api/v1/me/${path}?${new URLSearchParams(query)}`;
    return request(url, { headers, signal: this.signal });
  }

  /**
   * @param {string} path
   * @param {object} body
   */
  #post(path, body) {
    const headers = { "X-API-Key": this.user.api_key, "Content-Type": "application/json" };
    return request(`/api/v1/me/${path}`, { method: "POST", headers, body: JSON.stringify(body) });
  }
}

/**
 * @param {string} room
 * @param {string} path
 */
function inRoom(room, path) {
  return `chats/${encodeURIComponent(room)}/${path}`;
}

/**
 * @param {string} url
 * @param {RequestInit} options
 */
async function request(url, options) {
  const response = await fetch(url, options).catch(() => undefined);
  const body = await response?.json().catch(() => undefined);
  options.signal?.throwIfAborted();
  if (response && !response.ok) throw new Refusal(response, body?.error ?? {});
  if (body) return body;
  const doubt = options.method === "POST" ? " Look whether it worked before you try again." : "";
  throw new Error(`The sandbox did not answer.${doubt}`);
}
