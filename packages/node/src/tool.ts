/** An adapter's own tools. */

import { type ToolResult, toResult } from "./result.js";
import { type Issue, type JsonSchema, jsonSchema, type StandardSchema } from "./schema.js";

/** What a tool does to the world. Clients decide by it when to ask their user. */
export type Effect = "reads" | "writes" | "destroys";

export interface ToolContext {
  /** The id of the call's room. */
  readonly room: string;
  /** Aborts when the call is cancelled or out of time, or the server ends. */
  readonly signal: AbortSignal;
}

export interface ToolDefinition<Input> {
  name: string;
  /** What the model reads: when to use the tool, and what comes back. */
  description: string;
  effect: Effect;
  /** The arguments; by default none. Of a JSON Schema, types, enums and `required` are checked. */
  input?: StandardSchema<Input> | JsonSchema;
  /** Whether it waits for the earlier writes in its room, and the later ones wait for it. */
  ordered?: boolean;
  /**
   * Sync or async. Text goes to the model as it is, and so does a result in MCP's own form. Anything
   * else goes as JSON. What it throws becomes a failed result, whose message the model reads.
   */
  run(input: Input, context: ToolContext): unknown;
}

/** A tool for a `LocalServer`, made by `tool`. */
export interface Tool {
  readonly name: string;
  readonly description: string;
  readonly effect: Effect;
  readonly inputSchema: object;
  readonly ordered: boolean;
  /** Validates the arguments, runs the tool, and gives its text or its result in MCP's form. */
  call(input: Record<string, unknown>, context: ToolContext): Promise<string | ToolResult>;
}

/** Makes a tool. With a Zod schema, `run` gets its input typed and validated. */
export function tool<Input = Record<string, unknown>>(definition: ToolDefinition<Input>): Tool {
  const { name, description, effect, input = { type: "object" }, ordered = false } = definition;
  // The official SDK has other names, and a tool that used them would lose its arguments silently.
  if ("inputSchema" in definition && !definition.input) {
    throw new TypeError(`${name}: give its schema as \`input\`, not as \`inputSchema\``);
  }
  if (typeof definition.run !== "function") {
    throw new TypeError(`${name}: give its function as \`run\``);
  }
  const standard = (input as Partial<StandardSchema<Input>>)["~standard"];
  return {
    name,
    description,
    effect,
    ordered,
    inputSchema: jsonSchema(name, input),
    async call(sent, context) {
      const validated = (await standard?.validate(sent)) ?? { value: sent as Input };
      if (validated.issues) throw new Error(validated.issues.map(sentence).join(" "));
      const returned = await definition.run(validated.value, context);
      return toResult(returned, context.signal);
    },
  };
}

function sentence({ message, path = [] }: Issue): string {
  const keys = path.map((step) => String(typeof step === "object" ? step.key : step));
  return `\`${keys.join(".") || "arguments"}\`: ${message}.`;
}
