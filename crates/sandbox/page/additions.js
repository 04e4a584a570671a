// The routes that the sandbox adds to Band's for the sake of this page.

/** @import { DraftPart, MarkdownNode, User } from "./types.js" */

import { encodeName } from "./files.js";
import { request } from "./request.js";

/**
 * Whom the page can act as, oldest first.
 * @returns {Promise<User[]>}
 */
export async function users() {
  return (await request("/page/users", {})).data;
}

/**
 * @param {string[]} texts
 * @returns {Promise<MarkdownNode[][]>}
 */
export function readMarkdown(texts) {
  const wellFormed = texts.map((text) => text.toWellFormed());
  return post("/page/markdown", wellFormed);
}

/**
 * Which parts of a draft are code, and what time it is in the sandbox.
 * @param {string} text
 * @returns {Promise<{ parts: DraftPart[], now: string }>}
 */
export function examineDraft(text) {
  return post("/page/draft", text.toWellFormed());
}

/**
 * @param {User} user
 * @param {string} room
 * @param {File} file
 * @returns {Promise<string>} The file's id.
 */
export async function upload(user, room, file) {
  const headers = { "X-API-Key": user.api_key, "X-File-Name": encodeName(file.name) };
  const url = `/page/chats/${encodeURIComponent(room)}/files`;
  return (await request(url, { method: "PUT", headers, body: file })).data.id;
}

/**
 * @param {string} url
 * @param {unknown} body
 */
async function post(url, body) {
  const headers = { "Content-Type": "application/json" };
  return (await request(url, { method: "POST", headers, body: JSON.stringify(body) })).data;
}
