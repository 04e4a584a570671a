// Builds elements. A string always becomes a text node, so nothing that anyone writes is markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * An element of index.html.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} id
 */
export function find(tag, id) {
  const element = document.querySelector(`${tag}#${id}`);
  if (!element) throw new Error(`index.html has no ${tag}#${id}`);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/**
 * @param {string} label
 * @param {() => unknown} action
 * @param {Record<string, string>} attributes
 */
export function button(label, action, attributes = {}) {
  const element = h("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", action);
  return element;
}

/** @param {string} name A symbol of index.html. */
export function icon(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(namespace, "use")).setAttribute("href", `#icon-${name}`);
  return svg;
}

/**
 * An initial, in a colour that follows from the name: round for a user, square for an agent.
 * @param {string} name
 * @param {boolean} isAgent
 */
export function avatar(name, isAgent) {
  const letters = [...name];
  const hue = letters.reduce((sum, letter) => (sum * 139 + letter.charCodeAt(0)) % 360, 0);
  const attributes = { class: isAgent ? "avatar agent" : "avatar", "aria-hidden": "true" };
  const element = h("span", attributes, letters[0]?.toUpperCase());
  element.style.setProperty("--hue", String(hue));
  return element;
}

/**
 * A count that catches the eye.
 * @param {number} count
 * @param {string} what For a screen reader.
 */
export function badge(count, what) {
  return h("span", { class: "badge" }, String(count), h("span", { class: "unseen" }, ` ${what}`));
}

/**
 * Makes `children` the children of `parent`. One that stays is not touched, and keeps the focus.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

/**
 * Leaves an equal text alone, which a screen reader would otherwise read out again.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}
