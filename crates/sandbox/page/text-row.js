// A text message: its words, its files, and how far each agent has got with it.

/** @import { Attachment, Message, TextMessage } from "./types.js" */

import { avatar, button, h, icon } from "./dom.js";
import { pieces } from "./mentions.js";
import { time } from "./time.js";

/** A message can have half a megabyte. Past these, the rest is shown on request. */
const FIRST_CHARACTERS = 2000;
const FIRST_LINES = 30;
const SPOKEN_CHARACTERS = 300;
const IMAGES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/** @param {TextMessage} message */
export function textRow(message) {
  const { sender_name: name, chat_room_id: room, attachments } = message;
  const isAgent = message.sender_type === "Agent";
  const deliveries = h("ul", { class: "deliveries", "aria-label": "Delivery" });
  const files = attachments.map((attachment) => file(room, attachment));
  const element = h(
    "article",
    { class: "message", "aria-label": `Message from ${name}` },
    avatar(name, isAgent),
    h(
      "header",
      {},
      h("bdi", { class: "name" }, name),
      isAgent && h("span", { class: "tag" }, "agent"),
      time(message.inserted_at),
    ),
    ...words(message),
    files.length > 0 && h("div", { class: "files" }, ...files),
    deliveries,
  );

  /** @type {Message | undefined} */
  let shown;
  /** @param {Message} changed */
  const update = (changed) => {
    if (changed === shown || changed.message_type !== "text") return;
    shown = changed;
    deliveries.replaceChildren(...deliveryStates(changed));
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

/** @param {TextMessage} message */
function words({ content, metadata }) {
  /** @param {string} text */
  const nodes = (text) =>
    pieces(text, metadata.mentions).map((piece) =>
      typeof piece === "string"
        ? piece
        : h("bdi", { class: "mention", title: `@${piece.handle}` }, `@${piece.name}`),
    );
  const start = content.slice(0, FIRST_CHARACTERS).split("\n", FIRST_LINES).join("\n");
  if (start === content) return [h("p", { class: "text", dir: "auto" }, ...nodes(content))];

  // The cut may have split a marker, or a character of two code units.
  const whole = start.replace(/@\[\[?[\w-]*\]?$|\p{Surrogate}$/u, "");
  const text = h("p", { class: "text", dir: "auto", tabindex: "-1" }, ...nodes(`${whole}…`));
  const showAll = () => {
    text.replaceChildren(...nodes(content));
    text.focus({ preventScroll: true });
    more.remove();
  };
  const more = button("Show the whole message", showAll, { class: "link" });
  return [text, more];
}

/**
 * The sandbox decides whether it shows or downloads.
 * @param {string} room
 * @param {Attachment} attachment
 */
function file(room, { id, name, bytes, content_type }) {
  const href = `/page/files/${encodeURIComponent(room)}/${encodeURIComponent(id)}`;
  return h(
    "a",
    { class: "file", href, target: "_blank" },
    IMAGES.includes(content_type) && h("img", { src: href, alt: "", loading: "lazy" }),
    icon("file"),
    h("bdi", { class: "name" }, name),
    h("span", { class: "note" }, size(bytes)),
  );
}

/** @param {number} bytes */
function size(bytes) {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** @param {TextMessage} message */
function deliveryStates({ metadata }) {
  // Only agents mark messages, and only their handles have a slash.
  const agents = metadata.mentions.filter(
    ({ kind, handle }) => kind === "mention" && handle.includes("/"),
  );
  return agents.map(({ id, name }) => {
    const { status = "waiting", attempts = [] } = metadata.delivery_status[id] ?? {};
    const attempt = attempts.length > 1 ? `, attempt ${attempts.length}` : "";
    const error = attempts.at(-1)?.error;
    const text = `${name}: ${status}${attempt}${error ? ` (${error})` : ""}`;
    return h("li", { class: status }, icon(status), h("span", {}, text));
  });
}
