// Has the sandbox read the Markdown of messages, or of their start if they are long.

/** @import { MarkdownNode, TextMessage } from "./types.js" */

import { readMarkdown } from "./additions.js";
import { noticeOf, PREFIX } from "./notices.js";

/** @typedef {{ blocks: MarkdownNode[], isCut: boolean }} Excerpt */

/** A message can have half a megabyte. Past these, the rest is shown on request. */
const FIRST_CHARACTERS = 8000;
const FIRST_LINES = 200;
/** So many excerpts fit into one request, whatever they hold. */
const BATCH = 100;
const CUT_MARK = "…";

/**
 * By the message's id. If the sandbox is away, the messages are left out.
 * @param {TextMessage[]} messages
 */
export async function excerptsOf(messages) {
  /** @type {Map<string, Excerpt>} */
  const excerpts = new Map();
  for (let first = 0; first < messages.length; first += BATCH) {
    const starts = messages.slice(first, first + BATCH).map(startOf);
    const trees = await readMarkdown(starts.map(({ text }) => text)).catch(() => []);
    for (const [index, { id, isCut }] of starts.entries()) {
      const blocks = trees[index];
      if (!blocks) continue;
      if (isCut) markCutCode(blocks);
      excerpts.set(id, { blocks, isCut });
    }
  }
  return excerpts;
}

/**
 * What to show of a message whose Markdown could not be read.
 * @param {TextMessage} message
 * @returns {Excerpt}
 */
export function plainExcerpt(message) {
  const { text, isCut } = startOf(message);
  return { blocks: [{ tag: "p", children: [text] }], isCut };
}

/** @param {TextMessage} message */
export async function wholeOf(message) {
  const [blocks = []] = await readMarkdown([textOf(message)]);
  return blocks;
}

/**
 * A notice gets a tag in place of its prefix. Markdown could imitate the prefix, but not the tag.
 * @param {TextMessage} message
 */
function textOf(message) {
  return noticeOf(message) ? message.content.replace(PREFIX, "") : message.content;
}

/** @param {TextMessage} message */
function startOf(message) {
  const { id } = message;
  const text = textOf(message);
  const start = text.slice(0, FIRST_CHARACTERS).split("\n", FIRST_LINES).join("\n");
  // Nobody should approve a command of which they have seen only the start.
  if (start === text || noticeOf(message) === "question") return { id, text, isCut: false };
  // The cut may have split a marker, or a character of two code units.
  const unbroken = start.replace(/@\[\[?[\w-]*\]?$|\p{Surrogate}$/u, "");
  return { id, text: unbroken + CUT_MARK, isCut: true };
}

/**
 * Marks the code that the cut went through, so that nobody is offered half of it to copy.
 * @param {MarkdownNode[]} nodes
 */
function markCutCode(nodes) {
  for (const node of nodes) {
    if (typeof node === "string") continue;
    if (node.tag === "pre") node.isCut = node.children.join("").trimEnd().endsWith(CUT_MARK);
    else markCutCode(node.children);
  }
}
