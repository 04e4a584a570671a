// The buttons under a host's question.

/** @import { Api } from "./api.js" */
/** @import { TextMessage } from "./types.js" */

import { button, h } from "./dom.js";
import { report } from "./errors.js";
import { focusPane } from "./panes.js";

const CHOICES = [
  { label: "Yes", title: "Allow this once", look: "primary" },
  { label: "Always", title: "Allow this, and the identical request from now on", look: "" },
  { label: "No", title: "Refuse this", look: "" },
];

/**
 * @param {Api} api
 * @param {TextMessage} question
 */
export function answerButtons(api, { chat_room_id: room, sender_id: agent }) {
  const problem = h("div", { class: "error", role: "alert" });
  const choices = h("fieldset", { "aria-label": "Your answer" });
  /** @param {string} word */
  const answer = async (word) => {
    problem.replaceChildren();
    focusPane();
    // They stay off after a success, since a second answer could go to the next question.
    choices.disabled = true;
    try {
      await api.send(room, { content: `@[[${agent}]] ${word}`, mentions: [{ id: agent }] });
    } catch (error) {
      choices.disabled = false;
      report(problem, error);
    }
  };
  for (const { label, title, look } of CHOICES) {
    choices.append(button(label, () => answer(label.toLowerCase()), { title, class: look }));
  }
  return h("div", { class: "answers" }, choices, problem);
}
