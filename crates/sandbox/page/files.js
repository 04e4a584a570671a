// A file's name and size, and the link to a file that has been shared.

/** @import { Attachment } from "./types.js" */

import { h, icon } from "./dom.js";

const IMAGES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/** What tells an encoded name from one such as `a%20b.txt`, which is meant as it stands. */
const SIGN_OF_ENCODING = /%(25|[89a-f][0-9a-f])/i;

/**
 * A header takes only printable ASCII, so any other name is percent-encoded, as band-mcp does it.
 * @param {string} name
 */
export function encodeName(name) {
  const isPlain = !/[^ -~]/.test(name) && !SIGN_OF_ENCODING.test(name);
  return isPlain ? name : name.toWellFormed().replace(/[^ -~]|%/gu, encodeURIComponent);
}

/** @param {string} name */
function decodeName(name) {
  try {
    return SIGN_OF_ENCODING.test(name) ? decodeURIComponent(name) : name;
  } catch {
    return name;
  }
}

/** @param {number} bytes */
export function size(bytes) {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/**
 * The sandbox decides whether it shows or downloads.
 * @param {string} room
 * @param {Attachment} attachment
 */
export function fileLink(room, { id, name, bytes, content_type }) {
  const href = `/page/files/${encodeURIComponent(room)}/${encodeURIComponent(id)}`;
  return h(
    "a",
    { class: "file", href, target: "_blank" },
    IMAGES.includes(content_type) && h("img", { src: href, alt: "", loading: "lazy" }),
    icon("file"),
    h("bdi", { class: "name" }, decodeName(name)),
    h("span", { class: "note" }, size(bytes)),
  );
}
