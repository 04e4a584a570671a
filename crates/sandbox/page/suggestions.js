// Completes a mention after `@`, and a host's command after `/`, in the message box.

/** @import { Standing } from "./standings.js" */
/** @import { Person } from "./types.js" */

import { completeCommand } from "./commands.js";
import { avatar, find, h } from "./dom.js";
import { complete } from "./mentions.js";

/**
 * @typedef {object} Offer
 * @property {number} start Where the text begins that a choice replaces.
 * @property {{ text: string, label: Node[] }[]} matches
 */

const box = find("textarea", "text");
const list = find("div", "suggestions");

/** @type {Person[]} */
let people = [];
/** @type {Map<string, Standing>} */
let standings = new Map();
/** @type {Offer} */
let offer = { start: 0, matches: [] };
let chosen = 0;

box.addEventListener("input", suggest);
box.addEventListener("click", suggest);
box.addEventListener("blur", dismiss);
box.addEventListener("keyup", ({ key }) => {
  if (["ArrowLeft", "ArrowRight", "Home", "End"].includes(key)) suggest();
});
// A click on the list must not take the focus from the box.
list.addEventListener("mousedown", (event) => event.preventDefault());

/** @param {Person[]} mentionable */
export function suggestFrom(mentionable) {
  people = mentionable;
  if (document.activeElement === box) suggest();
}

/**
 * A list that is open keeps its order, so that no row moves under the reader's hand.
 * @param {Map<string, Standing>} latest
 */
export function rankAgentsBy(latest) {
  standings = latest;
}

/**
 * Returns whether the key was meant for the list.
 * @param {KeyboardEvent} event
 */
export function takeKey({ key, shiftKey }) {
  const count = offer.matches.length;
  if (count === 0 || shiftKey) return false;
  if (key === "ArrowDown") choose((chosen + 1) % count);
  else if (key === "ArrowUp") choose((chosen + count - 1) % count);
  else if (key === "Enter" || key === "Tab") accept(chosen);
  else if (key === "Escape") dismiss();
  else return false;
  return true;
}

export function dismiss() {
  offer = { start: 0, matches: [] };
  list.hidden = true;
  box.removeAttribute("aria-activedescendant");
}

function suggest() {
  const typed = box.value.slice(0, box.selectionStart);
  const commands = commandsFor(typed);
  offer = commands.matches.length > 0 ? commands : mentionsFor(typed);
  if (offer.matches.length === 0) return dismiss();
  list.replaceChildren(...offer.matches.map(option));
  list.hidden = false;
  choose(0);
}

/**
 * @param {string} typed
 * @returns {Offer}
 */
function mentionsFor(typed) {
  const { start, matches } = complete(typed, people);
  /** @param {Person} person */
  const describe = ({ name, handle, type }) => ({
    text: `@${handle} `,
    label: [avatar(name, type === "Agent"), ...nameAndNote(name, `@${handle}`)],
  });
  return { start, matches: matches.map(describe) };
}

/**
 * @param {string} typed
 * @returns {Offer}
 */
function commandsFor(typed) {
  const { start, matches } = completeCommand(typed, people, standings);
  return {
    start,
    matches: matches.map(({ text, name, does }) => ({ text, label: nameAndNote(name, does) })),
  };
}

/**
 * @param {string} name
 * @param {string} note
 */
function nameAndNote(name, note) {
  return [h("span", { class: "name" }, name), h("span", { class: "note" }, note)];
}

/**
 * @param {{ label: Node[] }} match
 * @param {number} index
 */
function option({ label }, index) {
  const element = h("div", { id: `suggestion-${index}`, role: "option" }, ...label);
  element.addEventListener("click", () => accept(index));
  return element;
}

/** @param {number} index */
function choose(index) {
  chosen = index;
  for (const [at, element] of [...list.children].entries()) {
    element.ariaSelected = String(at === index);
  }
  list.children[index]?.scrollIntoView({ block: "nearest" });
  box.setAttribute("aria-activedescendant", `suggestion-${index}`);
}

/** @param {number} index */
function accept(index) {
  box.setRangeText(offer.matches[index]?.text ?? "", offer.start, box.selectionStart, "end");
  // A change by script raises no event, and the draft must be saved.
  box.dispatchEvent(new Event("input"));
  dismiss();
}
