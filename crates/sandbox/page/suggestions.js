// Completes `@` in the message box.

/** @import { Person } from "./types.js" */

import { avatar, find, h } from "./dom.js";
import { complete } from "./mentions.js";

const box = find("textarea", "text");
const list = find("div", "suggestions");

/** @type {Person[]} */
let people = [];
/** @type {{ start: number, matches: Person[] }} */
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
  offer = complete(box.value.slice(0, box.selectionStart), people);
  if (offer.matches.length === 0) return dismiss();
  list.replaceChildren(...offer.matches.map(option));
  list.hidden = false;
  choose(0);
}

/**
 * @param {Person} person
 * @param {number} index
 */
function option({ name, handle, type }, index) {
  const element = h(
    "div",
    { id: `suggestion-${index}`, role: "option" },
    avatar(name, type === "Agent"),
    h("span", { class: "name" }, name),
    h("span", { class: "note" }, `@${handle}`),
  );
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
  box.setRangeText(`@${offer.matches[index]?.handle} `, offer.start, box.selectionStart, "end");
  dismiss();
}
