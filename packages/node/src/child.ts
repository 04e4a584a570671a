/** The `band-mcp embed` process, and JSON-RPC with it. */

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { findBinary } from "./binary.js";
import { ServerError } from "./error.js";
import type { ToolResult } from "./result.js";

export const CLOSED = "the server is closed";
const SECONDS_TO_START = 30;
/** Longer than the child gives its calls in flight and its reporters. */
const MILLISECONDS_TO_STOP = 15_000;
/** The child gets no other variable, so no key. These say how to reach Band, and how to load it. */
const INHERITED = /^(\w+_proxy|ssl_cert_\w+|band_base_url|path|ld_library_path|systemroot)$/i;

export interface Call {
  tool: string;
  room: string;
  arguments: Record<string, unknown>;
}

export interface Handlers {
  onCall?: (call: Call, signal: AbortSignal) => Promise<string | ToolResult>;
  onActivity?: (activity: never) => unknown;
  onLog?: (line: string) => void;
}

interface Message {
  id: number;
  method?: string;
  params: unknown;
  result?: unknown;
  error?: { message: string };
}

/** One process, from its start to its end. */
export class Child {
  /** Why it has ended, once it has. */
  cause: string | undefined;
  readonly #process: ChildProcessWithoutNullStreams;
  readonly #handlers: Handlers;
  readonly #log: (line: string) => void;
  readonly #ended: Promise<void>;
  readonly #requests = new Map<number, (response: Pick<Message, "result" | "error">) => void>();
  readonly #calls = new Map<number, AbortController>();
  #lastLines: string[] = [];
  #lastId = 0;
  #isStopping = false;

  constructor(handlers: Handlers) {
    this.#handlers = handlers;
    this.#log = handlers.onLog ?? ((line) => console.warn(`band-mcp: ${line}`));
    const variables = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
    const child = spawn(process.env.BAND_EMBED_BINARY || findBinary(), ["embed"], {
      env: Object.fromEntries(variables),
      windowsHide: true,
    });
    this.#process = child;
    // A write to a dead child fails, and `close` then gives the cause.
    child.stdin.on("error", () => {});
    child.on("error", (error) => this.#lastLines.push(error.message));
    createInterface({ input: child.stdout }).on("line", (line) => this.#receive(line));
    child.stderr.setEncoding("utf8").on("data", (text: string) => this.#forwardLog(text));
    this.#ended = new Promise((resolve) => {
      child.on("close", (status, signal) => {
        resolve();
        const exited = child.pid === undefined ? "cannot be started" : `exited with ${status}`;
        this.#end(signal ? `was killed by ${signal}` : exited);
      });
    });
  }

  request<Result>(method: string, params: object): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.cause !== undefined) throw new ServerError(this.cause);
      const id = ++this.#lastId;
      this.#send({ id, method, params });
      this.#requests.set(id, ({ result, error }) => {
        this.#requests.delete(id);
        if (error) reject(new ServerError(error.message));
        else resolve(result as Result);
      });
    });
  }

  /** The first request. A process that does not answer it in time is killed. */
  start<Result>(method: string, params: object): Promise<Result> {
    const overdue = setTimeout(() => {
      this.#lastLines.push(`It did not answer within ${SECONDS_TO_START} seconds.`);
      this.#process.kill("SIGKILL");
    }, SECONDS_TO_START * 1000);
    return this.request<Result>(method, params).finally(() => clearTimeout(overdue));
  }

  /** Lets calls in flight finish. */
  async stop(): Promise<void> {
    this.#isStopping = true;
    this.#send({ method: "stop" });
    const overdue = setTimeout(() => this.#process.kill("SIGKILL"), MILLISECONDS_TO_STOP);
    await this.#ended;
    clearTimeout(overdue);
  }

  #send(message: object): void {
    this.#process.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  #forwardLog(text: string): void {
    const lines = text.split("\n").filter((line) => line.trim() !== "");
    for (const line of lines) this.#log(line.trim());
    this.#lastLines = [...this.#lastLines, ...lines].slice(-5).map((line) => line.slice(-500));
  }

  #end(how: string): void {
    const message = this.#isStopping ? CLOSED : [`band-mcp ${how}`, ...this.#lastLines].join("\n");
    this.cause = message;
    for (const settle of this.#requests.values()) settle({ error: { message } });
    for (const call of this.#calls.values()) call.abort(new ServerError(message));
    if (!this.#isStopping) this.#log(`the process ${how}`);
  }

  #receive(line: string): void {
    let message: Message;
    try {
      message = JSON.parse(line);
    } catch {
      this.#lastLines.push("Its last output is not a message of `band-mcp embed`.");
      this.#process.stdin.end();
      return;
    }
    const { id, method, params } = message;
    if (method === undefined) this.#requests.get(id)?.(message);
    if (method === "call") void this.#answer(id, params as Call);
    if (method === "cancel") this.#calls.get((params as { id: number }).id)?.abort();
    if (method === "activity") void this.#report(params);
  }

  async #answer(id: number, call: Call): Promise<void> {
    const controller = new AbortController();
    this.#calls.set(id, controller);
    try {
      const answer = await this.#handlers.onCall?.(call, controller.signal);
      const isText = typeof answer === "string";
      this.#send({ id, result: isText ? { content: [{ type: "text", text: answer }] } : answer });
    } catch (error) {
      this.#send({ id, error: { code: -32000, message: describe(error) } });
    } finally {
      this.#calls.delete(id);
    }
  }

  async #report(activity: unknown): Promise<void> {
    try {
      await this.#handlers.onActivity?.(activity as never);
    } catch (error) {
      this.#log(`onActivity failed: ${describe(error)}`);
    }
  }
}

function describe(error: unknown): string {
  if (error instanceof Error) return error.message || error.name;
  return typeof error === "string" ? error : "The tool failed.";
}
