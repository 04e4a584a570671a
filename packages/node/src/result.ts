/** What a tool returns, as the result of its call. */

/** A result in MCP's own form. */
export interface ToolResult {
  content: { type: string; [field: string]: unknown }[];
  structuredContent?: unknown;
  isError?: boolean;
  _meta?: Record<string, unknown>;
}

const RESULT_FIELDS = new Set(["content", "structuredContent", "isError", "_meta"]);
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
  const value = isGenerator(returned) ? await gather(returned, signal) : returned;
  const json = toJson(value);
  return isToolResult(value) ? JSON.parse(json) : json;
}

function isGenerator(value: unknown): value is Iterable<unknown> | AsyncIterable<unknown> {
  if (!isObject(value) || typeof value.next !== "function") return false;
  return isIterable(value) || Symbol.asyncIterator in value;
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
