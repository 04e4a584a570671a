// The rows of the transcript, one for each message. A row is built once, and then kept up to date.

/** @import { Excerpt } from "./excerpts.js" */
/** @import { Scene } from "./text-row.js" */
/** @import { Message } from "./types.js" */

import { arrange, find } from "./dom.js";
import { eventRow } from "./event-row.js";
import { noticeOf } from "./notices.js";
import { textRow } from "./text-row.js";

/**
 * @typedef {object} Row
 * @property {Message} message
 * @property {HTMLElement} element
 * @property {(message: Message, scene: Scene) => void} [update]
 */

/** A sender's messages this close together share one heading. */
const RUN_MS = 5 * 60_000;

const list = find("div", "messages");

/**
 * By the message's id.
 * @type {Map<string, Row>}
 */
let rows = new Map();

/**
 * @param {Message[]} messages
 * @param {Map<string, Excerpt>} excerpts For the messages that have no row yet, by their id.
 */
export function showRows(messages, excerpts) {
  const earlier = rows;
  rows = new Map();
  const elements = messages.map((message, index) => {
    const row = earlier.get(message.id) ?? newRow(message, excerpts.get(message.id));
    row.message = message;
    row.element.classList.toggle("continued", continues(messages[index - 1], message));
    rows.set(message.id, row);
    return row.element;
  });
  arrange(list, elements);
}

/**
 * Brings the delivery states, and the buttons under a question, up to date.
 * @param {Scene} scene
 */
export function updateRows(scene) {
  for (const { message, update } of rows.values()) update?.(message, scene);
}

/**
 * The text messages among these that have no row yet.
 * @param {Message[]} messages
 */
export function undrawn(messages) {
  const texts = messages.filter((message) => message.message_type === "text");
  return texts.filter(({ id }) => !rows.has(id));
}

/** @param {Element | undefined} element */
export function messageIn(element) {
  return [...rows.values()].find((row) => row.element === element)?.message;
}

/**
 * @param {Message} message
 * @param {Excerpt | undefined} excerpt
 * @returns {Row}
 */
function newRow(message, excerpt) {
  if (message.message_type === "text") return { message, ...textRow(message, excerpt) };
  return { message, element: eventRow(message) };
}

/**
 * @param {Message | undefined} previous
 * @param {Message} message
 */
function continues(previous, message) {
  return (
    previous?.message_type === "text" &&
    previous.sender_id === message.sender_id &&
    noticeOf(previous) === undefined &&
    noticeOf(message) === undefined &&
    Date.parse(message.inserted_at) - Date.parse(previous.inserted_at) < RUN_MS
  );
}
