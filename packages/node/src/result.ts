/** What a tool returns, as the result of its call. */

import { isUtf8 } from "node:buffer";

/** A result in MCP's own form. */
export interface ToolResult {
  content: { type: string; [field: string]: unknown }[];
  structuredContent?: unknown;
  isError?: boolean;
  _meta?: Record<string, unknown>;
}

const RESULT_FIELDS = new Set(["content", "structuredContent", "isError", "resultType", "_meta"]);
/** Each type of MCP's content blocks, and the field that holds its substance. */
const BLOCK_FIELDS = new Map<unknown, string>([
  ["text", "text"],
  ["image", "data"],
  ["audio", "data"],
  ["resource", "resource"],
  ["resource_link", "uri"],
]);

/** A result in MCP's own form stays as it is, and any other value becomes text. */
export async function toResult(
  returned: unknown,
  signal: AbortSignal,
): Promise<string | ToolResult> {
  if (returned === undefined) return "Done.";
  if (typeof returned === "string") return returned;
  const gathered = isGenerator(returned) ? await gather(returned, signal) : returned;
  const value = withBlocksAsResult(gathered);
  const json = toJson(value);
  return isToolResult(value) ? JSON.parse(json) : json;
}

function isGenerator(value: unknown): value is Iterable<unknown> | AsyncIterable<unknown> {
  if (!isObject(value)) return false;
  return Symbol.asyncIterator in value || (isIterable(value) && typeof value.next === "function");
}

/** Bytes, and blocks such as an image, would be of no use to a model as JSON. */
function withBlocksAsResult(value: unknown): unknown {
  const parts = Array.isArray(value) ? value : [value];
  if (parts.length > 0 && parts.every((part) => part instanceof Uint8Array)) {
    return { content: [bytesBlock(Buffer.concat(parts))] };
  }
  const hasMedia = parts.some((part) => isObject(part) && "mimeType" in part);
  return hasMedia && parts.every(isBlock) ? { content: parts } : value;
}

function bytesBlock(bytes: Buffer): object {
  if (isUtf8(bytes)) return { type: "text", text: bytes.toString() };
  const blob = bytes.toString("base64");
  const resource = { uri: "tool:result", mimeType: "application/octet-stream", blob };
  return { type: "resource", resource };
}

function isIterable(value: object): value is Iterable<unknown> {
  return Symbol.iterator in value;
}

async function gather(
  generator: Iterable<unknown> | AsyncIterable<unknown>,
  signal: AbortSignal,
): Promise<unknown[]> {
  const items = [];
  for await (const item of generator) {
    signal.throwIfAborted();
    items.push(item);
  }
  return items;
}

/** Data may have a field `content` too, so all of the object must fit. */
function isToolResult(value: unknown): boolean {
  if (!isObject(value) || !Array.isArray(value.content)) return false;
  const fields = Object.keys(value);
  const isEmptyData = fields.length === 1 && value.content.length === 0;
  const hasOtherFields = fields.some((field) => !RESULT_FIELDS.has(field));
  return !isEmptyData && !hasOtherFields && value.content.every(isBlock);
}

function isBlock(value: unknown): boolean {
  if (!isObject(value)) return false;
  const field = BLOCK_FIELDS.get(value.type);
  return field !== undefined && field in value;
}

function toJson(value: unknown): string {
  try {
    const json: string | undefined = JSON.stringify(value, toPlain);
    if (json === undefined) throw new TypeError(`a ${typeof value} has no form in JSON`);
    return json;
  } catch (cause) {
    // Without these words, a model would run a write again.
    const reason = cause instanceof Error ? cause.message : String(cause);
    throw new Error(`The tool ran, but its result cannot be sent: ${reason}`, { cause });
  }
}

/** Keeps what `JSON.stringify` would refuse, or would turn into `null` or `{}` without a word. */
function toPlain(_key: string, value: unknown): unknown {
  if (typeof value === "bigint") return String(value);
  if (typeof value === "number") return Number.isFinite(value) ? value : String(value);
  if (value instanceof Error) return { ...value, name: value.name, message: value.message };
  if (value instanceof RegExp) return String(value);
  if (!isObject(value) || Array.isArray(value)) return value;
  if (value instanceof Map) {
    const hasTextKeys = [...value.keys()].every((key) => typeof key === "string");
    return hasTextKeys ? Object.fromEntries(value) : [...value];
  }
  if (value instanceof Uint8Array) return [...value];
  if (Object.keys(value).length > 0) return value;
  if (isIterable(value)) return [...value];
  if (Symbol.toStringTag in value) {
    throw new TypeError(`\`${value[Symbol.toStringTag]}\` has no form in JSON`);
  }
  return value;
}

function isObject(value: unknown): value is Record<PropertyKey, unknown> {
  return typeof value === "object" && value !== null;
}
