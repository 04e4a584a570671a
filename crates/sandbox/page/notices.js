// Recognises what a host posts in its own name. `docs/reference/hosting.md` lists these texts.

/** @import { Message } from "./types.js" */

import { withoutLeadingMarkers } from "./mentions.js";

/** A host lets no program post this. */
export const PREFIX = "[band-mcp] ";

/** @type {[string, "question" | "reminder" | "pause" | "hold" | "end"][]} */
const FIRST_WORDS = [
  ["May I do this?", "question"],
  ["My question ", "reminder"],
  ["Paused: ", "pause"],
  ["On hold: ", "hold"],
  ["No answer: ", "end"],
];

/**
 * The kind of notice that a message is, if it is one.
 * @param {Message} message
 */
export function noticeOf({ message_type, sender_type, content }) {
  if (message_type !== "text" || sender_type !== "Agent") return undefined;
  const text = withoutLeadingMarkers(content);
  if (!text.startsWith(PREFIX)) return undefined;
  return FIRST_WORDS.find(([words]) => text.startsWith(words, PREFIX.length))?.[1] ?? "other";
}

/** @param {Message} notice Of a pause. */
export function causeOfPause({ content }) {
  return content.match(/, because (.+?)\. I will /)?.[1];
}

/**
 * The handle of the person whose messages start no turn, if the event says so.
 * @param {Message} event
 */
export function refusedHandle({ content }) {
  return content.match(/^I take no work from @?(\S+), /)?.[1];
}

/**
 * Whether the host has given up waiting for the answer to its question.
 * @param {Message} event
 */
export function endsQuestion({ content }) {
  return content.startsWith("The agent was refused a permission");
}
