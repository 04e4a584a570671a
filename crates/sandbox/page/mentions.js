// Between what a person types, `@dana/echo`, and what Band stores, `@[[id]]`.

/** @import { DraftPart, Named, TextMessage } from "./types.js" */

import { lastPartOf } from "./handles.js";

/** The `@` of an email address or a URL names nobody. */
const AT = String.raw`@(?<![\p{L}\p{N}/\\@_+=#-]@|://\S*@)`;
/** `@dana` is not the start of `@dana/echo` or `@dana.k`, but may end a sentence. */
const END = String.raw`(?![\p{L}\p{N}_-]|[./][\p{L}\p{N}])`;

/**
 * The message for a draft. Someone is mentioned by their handle, or else by a name or the last part
 * of a handle that only they have, in any case. Nobody is mentioned in code.
 * @param {DraftPart[]} parts
 * @param {Named[]} people
 */
export function address(parts, people) {
  const spellings = spellingsOf(people);
  const longestFirst = [...spellings.keys()].sort((a, b) => b.length - a.length);
  const escaped = longestFirst.map((spelling) => spelling.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  const mention = new RegExp(`${AT}(?:${escaped.join("|")})${END}`, "giu");

  /** @type {Set<string>} */
  const ids = new Set();
  /** @param {string} typed */
  const toMarker = (typed) => {
    const person = spellings.get(typed.slice(1).toLowerCase());
    if (!person) return typed;
    ids.add(person.id);
    return `@[[${person.id}]]`;
  };
  const marked = parts.map(({ text, is_code }) =>
    is_code ? text : text.replace(mention, toMarker),
  );
  return { content: marked.join(""), mentions: [...ids].map((id) => ({ id })) };
}

/**
 * Whom each spelling stands for. One that several people share stands for nobody.
 * @param {Named[]} people
 */
function spellingsOf(people) {
  /** @type {Map<string, Named | null>} */
  const spellings = new Map();
  for (const person of people) {
    for (const short of [person.name, lastPartOf(person.handle)]) {
      const holder = spellings.get(short.toLowerCase());
      spellings.set(short.toLowerCase(), holder === undefined || holder === person ? person : null);
    }
  }
  for (const person of people) spellings.set(person.handle.toLowerCase(), person);
  return spellings;
}

/**
 * Where the mention that `text` ends with starts, and whom it could become, the best first.
 * @template {Named} T
 * @param {string} text
 * @param {T[]} people
 */
export function complete(text, people) {
  const start = text.lastIndexOf("@");
  const typed = text.slice(start + 1).toLowerCase();
  const namesSomeone = new RegExp(`${AT}$`, "u").test(text.slice(0, start + 1));
  if (!namesSomeone || /\s/.test(typed)) return { start, matches: [] };
  /** @param {T} person */
  const byName = ({ name, handle }) => [...name.split(" "), lastPartOf(handle)].some(begins);
  /** @param {string} word */
  const begins = (word) => word.toLowerCase().startsWith(typed);
  const byHandle = people.filter((person) => !byName(person) && begins(person.handle));
  return { start, matches: [...people.filter(byName), ...byHandle] };
}

/**
 * A stored text in pieces, with the person in place of each marker.
 * @param {string} content
 * @param {Named[]} mentions
 */
export function pieces(content, mentions) {
  return content
    .split(/(@\[\[[\w-]{1,64}\]\])/)
    .map((piece) => mentions.find(({ id }) => piece === `@[[${id}]]`) ?? piece);
}

/** @param {string} content */
export function withoutLeadingMarkers(content) {
  return content.replace(/^(@\[\[[\w-]{1,64}\]\] *)+/, "");
}

/**
 * Whom a message is delivered to.
 * @param {TextMessage} message
 */
export function recipients({ metadata }) {
  return metadata.mentions.filter(({ kind }) => kind === "mention");
}
