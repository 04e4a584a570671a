// One request to the sandbox, whose failures become errors in plain words.

import { NoAnswer, Refusal } from "./errors.js";

/**
 * @param {string} url
 * @param {RequestInit} options
 */
export async function request(url, options) {
  const response = await fetch(url, options).catch(() => undefined);
  const body = await response?.json().catch(() => undefined);
  options.signal?.throwIfAborted();
  if (response && !response.ok) throw new Refusal(response, body?.error ?? {});
  if (!body) throw new NoAnswer();
  return body;
}
