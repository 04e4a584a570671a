// How things stand with each agent of a room. Band says whether it is online, working or stopped.
// That it has a question, is paused or refuses someone shows only in what its host has posted.

/** @import { Timeline } from "./timeline.js" */
/** @import { Message, Roster, TextMessage } from "./types.js" */

import { isAnswer } from "./answer-words.js";
import { commandIn } from "./commands.js";
import { recipients } from "./mentions.js";
import { causeOfPause, endsQuestion, noticeOf, refusedHandle } from "./notices.js";

export class Standing {
  /** Without a connection, the page knows none of the rest. */
  isKnown = false;
  isOnline = false;
  isWorking = false;
  isStopped = false;
  /** Whether messages from agents wait until a person writes. */
  isOnHold = false;
  /** @type {{ cause: string | undefined } | undefined} */
  pause;
  /**
   * The handles of those whose messages start no turn.
   * @type {Set<string>}
   */
  refused = new Set();
  /** When the question was asked, or when it got an answer that the host did not take. */
  unansweredSince = "";
  /** @type {TextMessage | undefined} */
  #question;
  #isAnswered = false;

  /** The host's question, as long as it waits for an answer. */
  get question() {
    const canHear = !this.isStopped && (this.isOnline || this.isWorking);
    return canHear && !this.#isAnswered ? this.#question : undefined;
  }

  get isPaused() {
    return this.pause !== undefined && !this.isWorking;
  }

  /** @param {Message} message From this agent. */
  noteOwn(message) {
    if (message.message_type !== "text") {
      const handle = refusedHandle(message);
      if (handle) this.refused.add(handle);
      if (endsQuestion(message)) this.#question = undefined;
      return;
    }
    const notice = noticeOf(message);
    if (notice === "reminder") this.#isAnswered = false;
    else if (notice === "hold") this.isOnHold = true;
    else if (notice !== "other") {
      this.#question = notice === "question" ? message : undefined;
      this.#isAnswered = false;
      this.unansweredSince = message.inserted_at;
      this.pause = notice === "pause" ? { cause: causeOfPause(message) } : undefined;
    }
  }

  /**
   * @param {TextMessage} message To this agent.
   * @param {string} agent Its id.
   * @param {string | undefined} sender A handle.
   */
  noteReceived(message, agent, sender) {
    if (message.sender_type === "User") this.isOnHold = false;
    if (sender && agent in message.metadata.delivery_status) this.refused.delete(sender);
    const asked = this.#question ? recipients(this.#question) : [];
    if (!asked.some(({ id }) => id === message.sender_id)) return;
    if (isAnswer(message.content, agent) || commandIn(message.content)?.endsTurn) {
      this.#isAnswered = true;
      this.unansweredSince = message.inserted_at;
    }
  }

  /**
   * A question ends with the run that asked it.
   * @param {TextMessage[]} texts
   * @param {string} agent Its id.
   */
  dropQuestionOfFailedRun(texts, agent) {
    const askedAt = this.#question?.inserted_at;
    if (!askedAt) return;
    const attempts = texts.flatMap(
      ({ metadata }) => metadata.delivery_status[agent]?.attempts ?? [],
    );
    const hasFailed = attempts.some(
      ({ error, started_at, completed_at }) =>
        error && completed_at && started_at < askedAt && askedAt < completed_at,
    );
    if (hasFailed) this.#question = undefined;
  }
}

/**
 * By the agent's id.
 * @param {Timeline} timeline
 * @param {Roster} roster
 */
export function standingsOf(timeline, { people, activities, isLive }) {
  /** @type {Map<string, Standing>} */
  const standings = new Map();
  for (const { id, type, online } of people.values()) {
    if (type !== "Agent") continue;
    const standing = new Standing();
    standings.set(id, standing);
    if (!isLive) continue;
    standing.isKnown = true;
    standing.isOnline = online;
    standing.isWorking = activities.get(id)?.working ?? false;
    standing.isStopped = activities.get(id)?.stopped ?? false;
  }
  // An older stretch of the room says nothing about the present.
  if (timeline.hasNewer || !isLive) return standings;

  for (const message of timeline.messages) {
    standings.get(message.sender_id)?.noteOwn(message);
    if (message.message_type !== "text") continue;
    const sender = people.get(message.sender_id)?.handle;
    for (const { id } of recipients(message)) standings.get(id)?.noteReceived(message, id, sender);
  }
  const texts = timeline.messages.filter((message) => message.message_type === "text");
  for (const [id, standing] of standings) standing.dropQuestionOfFailedRun(texts, id);
  return standings;
}
