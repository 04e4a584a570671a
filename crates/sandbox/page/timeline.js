// An unbroken stretch of a room's messages, oldest first, of bounded length.

/** @import { Message } from "./types.js" */

/** However long the room is, the page holds and draws no more than this. */
const MOST_MESSAGES = 300;

export class Timeline {
  /** @type {Message[]} */
  messages = [];
  hasOlder = false;
  hasNewer = false;
  /** An empty stretch means an empty room only once the room has been read. */
  isLoaded = false;

  /**
   * Whether a message lies within the stretch, or next to an end at which the room ends too.
   * @param {Message} message
   */
  adjoins({ inserted_at: time }) {
    const isOlder = time < (this.messages[0]?.inserted_at ?? time);
    const isNewer = time > (this.messages.at(-1)?.inserted_at ?? time);
    return !(isOlder && this.hasOlder) && !(isNewer && this.hasNewer);
  }

  /**
   * Adds messages, or replaces those that it has. What does not fit goes from the other end.
   * @param {Message[]} messages
   * @param {"oldest" | "newest"} keep
   */
  merge(messages, keep) {
    const byId = new Map([...this.messages, ...messages].map((message) => [message.id, message]));
    // Band's times have a fixed width, so they sort as text, and to the microsecond.
    const all = [...byId.values()].sort((a, b) => (a.inserted_at < b.inserted_at ? -1 : 1));
    const isCut = all.length > MOST_MESSAGES;
    if (keep === "newest") {
      this.messages = all.slice(-MOST_MESSAGES);
      this.hasOlder ||= isCut;
    } else {
      this.messages = all.slice(0, MOST_MESSAGES);
      this.hasNewer ||= isCut;
    }
  }
}
