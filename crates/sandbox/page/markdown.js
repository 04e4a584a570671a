// Builds the elements of a message from the tree that the sandbox has made of its Markdown.

/** @import { MarkdownElement, MarkdownNode, Named } from "./types.js" */

import { button, h } from "./dom.js";
import { pieces } from "./mentions.js";

/** These need no attribute. */
const PLAIN_TAGS = /** @type {const} */ ([
  "blockquote",
  "code",
  "del",
  "em",
  "hr",
  "li",
  "p",
  "strong",
  "tr",
  "ul",
]);
/** The page has headings of its own above these. */
const HEADINGS = /** @type {const} */ (["h3", "h4", "h5"]);
const COPIED_MS = 2000;

/**
 * @param {MarkdownNode[]} nodes
 * @param {Named[]} mentions
 */
export function build(nodes, mentions) {
  const fragment = new DocumentFragment();
  for (const node of nodes) {
    if (typeof node !== "string") fragment.append(element(node, mentions));
    else for (const piece of pieces(node, mentions)) fragment.append(textOrMention(piece));
  }
  return fragment;
}

/** @param {string | Named} piece */
function textOrMention(piece) {
  if (typeof piece === "string") return piece;
  return h("bdi", { class: "mention", title: `@${piece.handle}` }, `@${piece.name}`);
}

/**
 * @param {MarkdownElement} node
 * @param {Named[]} mentions
 * @returns {Node}
 */
function element(node, mentions) {
  const { tag, children, href = "", level = 1, start, align } = node;
  if (tag === "pre") return codeBlock(asWritten(children, mentions), node);
  const content = build(children, mentions);
  switch (tag) {
    case "a":
      return h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, content);
    case "h":
      return h(HEADINGS[level - 1] ?? "h6", {}, content);
    case "ol":
      return h("ol", { start: String(start) }, content);
    case "table":
      return h("div", { class: "table" }, h("table", {}, content));
    case "td":
    case "th":
      return h(tag, { "data-align": align ?? "left" }, content);
    default:
      return h(PLAIN_TAGS.find((known) => known === tag) ?? "span", {}, content);
  }
}

/**
 * Band may have taken a handle in some code for a mention, so the handle is put back.
 * @param {MarkdownNode[]} texts
 * @param {Named[]} mentions
 */
function asWritten(texts, mentions) {
  const written = pieces(texts.join(""), mentions).map((piece) =>
    typeof piece === "string" ? piece : `@${piece.handle}`,
  );
  // With its last line break, a command that is pasted into a shell would run at once.
  return written.join("").replace(/\n$/, "");
}

/**
 * @param {string} text
 * @param {MarkdownElement} block
 */
function codeBlock(text, { language, isCut }) {
  const code = h("code", {}, text);
  const action = isCut ? h("span", { class: "cut" }, "Only the start is shown") : copyButton(code);
  const caption = h("figcaption", {}, h("span", {}, language), action);
  return h("figure", { class: "code", dir: "ltr" }, caption, h("pre", {}, code));
}

/** @param {HTMLElement} code */
function copyButton(code) {
  const copy = async () => {
    control.textContent = (await copyText(code)) ? "Copied" : "Selected";
    setTimeout(() => control.replaceChildren("Copy"), COPIED_MS);
  };
  const control = button("Copy", copy, { class: "quiet" });
  return control;
}

/**
 * Returns whether it worked. If not, the text is selected, for the reader's own keys.
 * @param {HTMLElement} element
 */
async function copyText(element) {
  try {
    await navigator.clipboard.writeText(element.textContent ?? "");
    return true;
  } catch {
    // The older way also works where that one is refused, as on plain HTTP under another name.
    getSelection()?.selectAllChildren(element);
    return document.execCommand("copy");
  }
}
