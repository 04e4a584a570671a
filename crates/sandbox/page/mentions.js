// Between what a person types, `@dana/echo`, and what Band stores, `@[[id]]`.

/** @import { Named } from "./types.js" */

/** The `@` of an email address or a URL names nobody. */
const AT = String.raw`(?<![\p{L}\p{N}/\\@_+=#-]|://\S*)@`;
/** A span or a block of code, in which nobody is mentioned. */
const CODE = "(?<!`)(?<fence>`+(?!`)|~~~+)[^]*?\\k<fence>";
/** `@dana` is not the start of `@dana/echo` or `@dana.k`, but may end a sentence. */
const END = String.raw`(?![\p{L}\p{N}_-]|[./][\p{L}\p{N}])`;

/**
 * The message for a typed text. Someone is mentioned by their handle, or else by a name or the last
 * part of a handle that only they have, in any case.
 * @param {string} text
 * @param {Named[]} people
 */
export function address(text, people) {
  /** @type {Map<string, Named | null>} */
  const spellings = new Map();
  for (const person of people) {
    for (const short of [person.name, person.handle.replace(/.*\//, "")]) {
      const holder = spellings.get(short.toLowerCase());
      spellings.set(short.toLowerCase(), holder === undefined || holder === person ? person : null);
    }
  }
  for (const person of people) spellings.set(person.handle.toLowerCase(), person);

  const longestFirst = [...spellings.keys()].sort((a, b) => b.length - a.length);
  const escaped = longestFirst.map((spelling) => spelling.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  /** @type {Set<string>} */
  const ids = new Set();
  const codeOrMention = new RegExp(`${CODE}|${AT}(?:${escaped.join("|")})${END}`, "giu");
  const content = text.replace(codeOrMention, (typed) => {
    const person = typed.startsWith("@") && spellings.get(typed.slice(1).toLowerCase());
    if (!person) return typed;
    ids.add(person.id);
    return `@[[${person.id}]]`;
  });
  return { content, mentions: [...ids].map((id) => ({ id })) };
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
  if (start < 0 || /\s/.test(typed) || /[\p{L}\p{N}]/u.test(text.charAt(start - 1))) {
    return { start, matches: [] };
  }
  /** @param {T} person */
  const byName = ({ name, handle }) =>
    [...name.split(" "), handle.replace(/.*\//, "")].some(begins);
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
