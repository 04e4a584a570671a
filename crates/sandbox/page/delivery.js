// Says how far each agent has got with a message, and why it gets no further.

/** @import { Standing } from "./standings.js" */
/** @import { Delivery, Roster, TextMessage } from "./types.js" */

import { isAgentHandle } from "./handles.js";
import { recipients } from "./mentions.js";

/**
 * @typedef {object} State
 * @property {"waiting" | "processing" | "processed" | "paused" | "failed"} look
 * @property {string} words
 * @property {string} [cause]
 */

/**
 * The start of a host's failed mark tells whether the message runs again.
 * @type {(State & { start: string })[]}
 */
const FAILURES = [
  { start: "Given up: a person has stopped it", look: "failed", words: "stopped for good" },
  { start: "Given up: ", look: "failed", words: "failed" },
  { start: "To be retried: ", look: "paused", words: "failed, and will run again" },
  { start: "Cut off: ", look: "paused", words: "cut off, and will run again" },
  { start: "Paused: ", look: "paused", words: "paused" },
  { start: "Not counted: ", look: "paused", words: "stopped, and will run again" },
];

/**
 * One line for each agent that the message mentions.
 * @param {TextMessage} message
 * @param {Roster} roster
 * @param {Map<string, Standing>} standings
 */
export function deliveryLines(message, roster, standings) {
  // Only agents mark messages.
  const agents = recipients(message).filter(({ handle }) => isAgentHandle(handle));
  const sender = roster.people.get(message.sender_id)?.handle ?? "";
  return agents.map(({ id, name }) => {
    const delivery = message.metadata.delivery_status[id];
    const { look, words, cause } = stateOf(delivery, standings.get(id), sender);
    return { look, text: `${name}: ${words}${cause ? ` (${cause})` : ""}` };
  });
}

/**
 * @param {Delivery | undefined} delivery
 * @param {Standing | undefined} agent None if it has left the room.
 * @param {string} sender A handle.
 * @returns {State}
 */
function stateOf(delivery, agent, sender) {
  if (delivery?.status === "processed") return { look: "processed", words: "processed" };
  const failure = delivery?.status === "failed" ? failureOf(delivery) : undefined;
  if (failure?.look === "failed") return failure;
  if (!agent) return { look: "failed", words: "will not answer", cause: "it has left the room" };
  if (!agent.isKnown) return { look: "waiting", words: "unknown", cause: "the page is offline" };
  if (agent.isStopped) return { look: "paused", words: "stopped", cause: "resume it to go on" };
  return failure ?? (delivery ? whileProcessing(agent) : whileUnmarked(agent, sender));
}

/**
 * @param {Delivery} delivery
 * @returns {State}
 */
function failureOf({ attempts }) {
  const error = attempts.at(-1)?.error ?? "";
  const known = FAILURES.find(({ start }) => error.startsWith(start));
  if (!known) return { look: "failed", words: "failed", cause: error };
  return { look: known.look, words: known.words, cause: error.slice(known.start.length) };
}

/**
 * @param {Standing} agent
 * @returns {State}
 */
function whileProcessing(agent) {
  if (agent.question) return { look: "paused", words: "waiting for an approval" };
  if (agent.isOnline || agent.isWorking) return { look: "processing", words: "processing" };
  return { look: "paused", words: "unfinished", cause: "it is offline" };
}

/**
 * @param {Standing} agent
 * @param {string} sender A handle.
 * @returns {State}
 */
function whileUnmarked(agent, sender) {
  if (agent.refused.has(sender)) {
    return { look: "failed", words: "will not answer", cause: `it takes no work from @${sender}` };
  }
  if (agent.isPaused) return { look: "paused", words: "paused", cause: agent.pause?.cause };
  if (agent.isOnHold && isAgentHandle(sender)) {
    return { look: "paused", words: "on hold", cause: "it goes on when a person mentions it" };
  }
  const isAway = !agent.isOnline && !agent.isWorking;
  return { look: "waiting", words: "waiting", cause: isAway ? "it is offline" : undefined };
}
