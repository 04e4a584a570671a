// A text message: its words, its files, and how far each agent has got with it.

/** @import { Excerpt } from "./excerpts.js" */
/** @import { Standing } from "./standings.js" */
/** @import { Message, Roster, TextMessage, User } from "./types.js" */

import { answerButtons } from "./answers.js";
import { deliveryLines } from "./delivery.js";
import { avatar, button, h, icon } from "./dom.js";
import { report } from "./errors.js";
import { plainExcerpt, wholeOf } from "./excerpts.js";
import { fileLink } from "./files.js";
import { build } from "./markdown.js";
import { pieces, recipients } from "./mentions.js";
import { noticeOf } from "./notices.js";
import { time } from "./time.js";

/**
 * Who is reading, and the state of the room around a message.
 * @typedef {{ user: User, roster: Roster, standings: Map<string, Standing> }} Scene
 */

const SPOKEN_CHARACTERS = 300;

/**
 * @param {TextMessage} message
 * @param {Excerpt} excerpt
 */
export function textRow(message, excerpt = plainExcerpt(message)) {
  const { sender_name: name, chat_room_id: room, attachments } = message;
  const isAgent = message.sender_type === "Agent";
  const notice = noticeOf(message);
  const deliveries = h("ul", { class: "deliveries", "aria-label": "Delivery" });
  const files = attachments.map((attachment) => fileLink(room, attachment));
  const text = h(
    "div",
    { class: "text", dir: "auto" },
    build(excerpt.blocks, message.metadata.mentions),
  );
  const element = h(
    "article",
    { class: "message", "aria-label": `Message from ${name}` },
    avatar(name, isAgent),
    h(
      "header",
      {},
      h("bdi", { class: "name" }, name),
      isAgent && h("span", { class: "tag" }, notice ? "host's notice" : "agent"),
      time(message.inserted_at),
    ),
    text,
    excerpt.isCut && showAllButton(message, text),
    files.length > 0 && h("div", { class: "files" }, ...files),
    deliveries,
  );
  if (notice) element.dataset.notice = notice;

  let shownLines = "[]";
  /** @type {{ since: string, element: HTMLElement } | undefined} */
  let answers;
  /**
   * @param {Message} changed
   * @param {Scene} scene
   */
  const update = (changed, scene) => {
    if (changed.message_type !== "text") return;
    const lines = deliveryLines(changed, scene.roster, scene.standings);
    if (JSON.stringify(lines) !== shownLines) {
      shownLines = JSON.stringify(lines);
      deliveries.replaceChildren(...lines.map(deliveryItem));
    }
    // An answer uses the buttons up, so a host that asks again gets new ones.
    const since = awaitsReaderSince(changed, scene);
    if (since === answers?.since) return;
    answers?.element.remove();
    answers = since ? { since, element: answerButtons(scene.user, changed, since) } : undefined;
    if (answers) text.append(answers.element);
  };
  return { element, update };
}

/**
 * What a screen reader says when the message arrives.
 * @param {TextMessage} message
 */
export function spoken({ sender_name, content, metadata }) {
  const text = pieces(content, metadata.mentions)
    .map((piece) => (typeof piece === "string" ? piece : piece.name))
    .join("");
  return `${sender_name}: ${text.slice(0, SPOKEN_CHARACTERS)}`;
}

/**
 * If the message is an open question for the reader, the time since which it has had no answer.
 * @param {TextMessage} message
 * @param {Scene} scene
 */
function awaitsReaderSince(message, { user, standings }) {
  const standing = standings.get(message.sender_id);
  if (standing?.question?.id !== message.id) return undefined;
  const asksReader = recipients(message).some(({ id }) => id === user.id);
  return asksReader ? standing.unansweredSince : undefined;
}

/** @param {{ look: string, text: string }} line */
function deliveryItem({ look, text }) {
  return h("li", { class: look }, icon(look), h("span", {}, text));
}

/**
 * @param {TextMessage} message
 * @param {HTMLElement} text
 */
function showAllButton(message, text) {
  const problem = h("div", { class: "error", role: "alert" });
  const showAll = async () => {
    try {
      text.replaceChildren(build(await wholeOf(message), message.metadata.mentions));
      text.tabIndex = -1;
      text.focus({ preventScroll: true });
      more.remove();
    } catch (error) {
      report(problem, error);
    }
  };
  const more = h("div", {}, button("Show the whole message", showAll, { class: "link" }), problem);
  return more;
}
