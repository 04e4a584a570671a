// Puts failures into plain words.

import { button, h } from "./dom.js";

/** Band names a broken rule of posting by a token. */
const RULES = new Map([
  ["mentions_required", "A message must mention someone in this room. Type @ and choose a name."],
  ["mentioned_participant_not_in_room", "Someone that you mention has left this room."],
]);

const FIELDS = new Map([
  ["content", "The message"],
  ["title", "The title"],
]);

/** @typedef {{ message?: string, details?: Record<string, string[]> }} ErrorBody */

/** No reply came, so a write may or may not have been stored. */
export class NoAnswer extends Error {
  constructor() {
    super("The sandbox did not answer.");
  }
}

/** An error reply from Band. */
export class Refusal extends Error {
  /**
   * @param {Response} response
   * @param {ErrorBody} body
   */
  constructor({ status, headers }, { message = "No reason was given", details = {} }) {
    const faults = Object.entries(details).map(
      ([field, reasons]) => `${FIELDS.get(field) ?? field} ${reasons.join(" and ")}.`,
    );
    const wait = headers.get("Retry-After");
    super(
      mayPass(status)
        ? `The sandbox answered with error ${status}. Try again${wait ? ` in ${wait} s` : ""}.`
        : (RULES.get(message) ?? (faults.join(" ") || `${message}.`)),
    );
    this.status = status;
  }
}

/**
 * Whether the same request may succeed later.
 * @param {number} status
 */
function mayPass(status) {
  return status === 429 || status >= 500;
}

/**
 * Whether trying again would end in the same error.
 * @param {unknown} error
 */
export function isFinal(error) {
  return error instanceof Refusal && !mayPass(error.status);
}

/**
 * Whether a write that ended in this error may have been stored all the same.
 * @param {unknown} error
 */
export function leavesDoubt(error) {
  return error instanceof NoAnswer || (error instanceof Refusal && error.status >= 500);
}

/**
 * Shows `error` in the alert `place`, unless the page itself called the work off.
 * @param {HTMLElement} place
 * @param {unknown} error
 * @param {() => unknown} [retry]
 */
export function report(place, error, retry) {
  if (error instanceof DOMException && error.name === "AbortError") return;
  place.replaceChildren(h("span", {}, describe(error)));
  if (!retry) return;
  place.append(
    button("Try again", () => {
      place.replaceChildren();
      retry();
    }),
  );
}

/** @param {unknown} error */
export function describe(error) {
  return error instanceof Error ? error.message : String(error);
}
