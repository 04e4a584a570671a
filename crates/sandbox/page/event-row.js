// An event, such as a thought or a tool call: one line that unfolds.

/** @import { EventType, RoomEvent } from "./types.js" */

import { h, icon } from "./dom.js";
import { time } from "./time.js";

const PREVIEW_CHARACTERS = 200;

/** @type {Record<EventType, string>} */
const VERBS = {
  tool_call: "called",
  tool_result: "got a result",
  thought: "thought",
  error: "reported an error",
  task: "reported on a task",
  attention: "asks for attention",
};

/** @param {RoomEvent} event */
export function eventRow({ message_type: type, sender_name, content, metadata, inserted_at }) {
  // By convention a tool's event is JSON, with `name` and either `args` or `output`.
  const fields = type.startsWith("tool_") ? parseObject(content) : undefined;
  const tool = typeof fields?.name === "string" ? fields.name : undefined;
  const gist = tool === undefined ? content : (fields?.args ?? fields?.output ?? "");
  const preview = typeof gist === "string" ? gist : JSON.stringify(gist);
  const hasFailed = type === "tool_result" && fields?.is_error === true;
  const verb = hasFailed ? "got an error" : VERBS[type];

  const summary = h(
    "summary",
    {},
    icon("fold"),
    h("bdi", { class: "name" }, sender_name),
    h("span", { class: "verb" }, tool && type === "tool_result" ? `${verb} from` : verb),
    tool && h("code", {}, tool.slice(0, PREVIEW_CHARACTERS)),
    h("span", { class: "preview" }, preview.slice(0, PREVIEW_CHARACTERS)),
  );
  const element = h(
    "details",
    { class: "event", "data-type": hasFailed ? "error" : type },
    summary,
  );
  const unfold = () => {
    const hasMetadata = Object.keys(metadata).length > 0;
    element.append(
      h(
        "div",
        {},
        // As it was sent: parsing it and printing it again would round large numbers.
        h("pre", {}, content),
        hasMetadata &&
          h("pre", { class: "note" }, `metadata: ${JSON.stringify(metadata, null, 2)}`),
        time(inserted_at),
      ),
    );
  };
  summary.addEventListener("click", unfold, { once: true });
  return element;
}

/**
 * @param {string} text
 * @returns {Record<string, unknown> | undefined}
 */
function parseObject(text) {
  try {
    return Object(JSON.parse(text));
  } catch {
    return undefined;
  }
}
