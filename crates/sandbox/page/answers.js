// The buttons under a host's question.
//
// A second answer could go to the next question. So a click turns the buttons off, and they come
// back only once it is certain that the answer is not in the room.

/** @import { TextMessage, User } from "./types.js" */

import { Api } from "./api.js";
import { button, h } from "./dom.js";
import { describe, leavesDoubt, report } from "./errors.js";
import { focusPane } from "./panes.js";

const CHOICES = [
  { label: "Yes", title: "Allow this once", look: "primary" },
  { label: "Always", title: "Allow this, and the identical request from now on", look: "" },
  { label: "No", title: "Refuse this", look: "" },
];

/**
 * @param {User} user
 * @param {TextMessage} question
 * @param {string} since The time after which an answer counts.
 */
export function answerButtons(user, { chat_room_id: room, sender_id: agent }, since) {
  const api = new Api(user);
  const problem = h("div", { class: "error", role: "alert" });
  const choices = h("fieldset", { "aria-label": "Your answer" });

  /** @param {string} word */
  const answer = async (word) => {
    const content = `@[[${agent}]] ${word}`;
    problem.replaceChildren();
    focusPane();
    choices.disabled = true;
    try {
      await api.send(room, { content, mentions: [{ id: agent }] });
    } catch (error) {
      if (leavesDoubt(error)) await settleDoubt(content, error);
      else offerAgain(error);
    }
  };

  /**
   * @param {string} content
   * @param {unknown} cause
   */
  const settleDoubt = async (content, cause) => {
    try {
      const stored = await api.findOwn(room, content, since);
      if (!stored) offerAgain(`Your answer is not in the room. ${describe(cause)}`);
    } catch (error) {
      const finding = `Your answer may have arrived, and could not be looked for. ${describe(error)}`;
      report(problem, finding, () => settleDoubt(content, cause));
    }
  };

  /** @param {unknown} error */
  const offerAgain = (error) => {
    choices.disabled = false;
    report(problem, error);
  };

  for (const { label, title, look } of CHOICES) {
    choices.append(button(label, () => answer(label.toLowerCase()), { title, class: look }));
  }
  return h("div", { class: "answers" }, choices, problem);
}
