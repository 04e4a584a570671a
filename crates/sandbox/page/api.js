// The sandbox's REST routes, as one user calls them.

/** @import { ContactRequest, Message, Named, Page, Person, Room, User } from "./types.js" */

import { request } from "./request.js";

/** The most that Band puts on one page. */
const PAGE_SIZE = "100";

export class Api {
  /**
   * @param {User} user
   * @param {AbortSignal} signal Calls off reads. A write is always seen through.
   */
  constructor(user, signal = new AbortController().signal) {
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
   * Looks for a text that this user has posted.
   * @param {string} room
   * @param {string} content
   * @param {string} since
   */
  async findOwn(room, content, since) {
    /** @type {Message[]} */
    const later = await this.#all(inRoom(room, "messages"), { since, message_type: "text" });
    return later.find((text) => text.sender_id === this.user.id && text.content === content);
  }

  /**
   * @param {string} room
   * @param {{ content: string, mentions: { id: string }[], attachment_ids?: string[] }} message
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

  /** @returns {Promise<{ user: Named }[]>} */
  contacts() {
    return this.#all("contacts", {});
  }

  /** @returns {Promise<ContactRequest[]>} Those that wait for this user's answer. */
  receivedRequests() {
    return this.#all("contacts/requests", {});
  }

  /** @returns {Promise<ContactRequest[]>} Those that wait for someone else's answer. */
  sentRequests() {
    return this.#all("contacts/requests/sent", { status: "pending" });
  }

  /** @param {string} handle */
  async requestContact(handle) {
    await this.#post("contacts/requests", { contact_request: { recipient_handle: handle } });
  }

  /**
   * @param {string} id
   * @param {"approve" | "reject"} answer
   */
  async answerRequest(id, answer) {
    await this.#post(`contacts/requests/${id}/${answer}`, {});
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
