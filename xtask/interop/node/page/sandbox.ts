// `band-mcp sandbox` as a child process, and the REST calls of those who share a room with the page.

import assert from "node:assert/strict";
import { type ChildProcess, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:net";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";

export const SCOUT = "band_a_sandbox_scout";
export const DANA = "band_u_sandbox_dana";

export class Sandbox {
  url = "";
  #program: string;
  #child: ChildProcess | undefined;

  constructor(program: string) {
    this.#program = program;
    process.on("exit", () => this.#child?.kill());
  }

  /** On the port that it had before, if any. Without a file, it has the demo world. */
  async start(world?: string): Promise<void> {
    await this.stop();
    const port = this.url ? ["--port", new URL(this.url).port] : [];
    const options = [...port, ...(world ? ["--world", world] : [])];
    const child = spawn(this.#program, ["sandbox", ...options], {
      stdio: ["ignore", "pipe", "ignore"],
    });
    this.#child = child;
    for await (const line of createInterface(child.stdout)) {
      const url = line.match(/^export BAND_BASE_URL=(.+)/)?.[1];
      if (url) {
        this.url = url;
        return;
      }
    }
    assert.fail(`band-mcp sandbox ${options.join(" ")} printed no address`);
  }

  async stop(): Promise<void> {
    const child = this.#child;
    this.#child = undefined;
    if (child?.kill()) await once(child, "exit");
  }

  /** A POST under the key's own side of the API. Returns the id of what it made. */
  async post(key: string, path: string, body: object = {}): Promise<string> {
    const headers = { "Content-Type": "application/json" };
    return this.#call(key, path, { method: "POST", headers, body: JSON.stringify(body) });
  }

  say(key: string, room: string, to: string, content: string, files: string[] = []) {
    const message = { content, mentions: [{ handle: to }], attachment_ids: files };
    return this.post(key, `chats/${room}/messages`, { message });
  }

  event(key: string, room: string, type: string, content: string | object) {
    const written = typeof content === "string" ? content : JSON.stringify(content);
    const event = { message_type: type, content: written };
    return this.post(key, `chats/${room}/events`, { event });
  }

  upload(key: string, room: string, name: string, body: string | Buffer<ArrayBuffer>) {
    const headers = {
      "Content-Type": "application/octet-stream",
      "X-File-Name": name,
      "X-File-Sha256": createHash("sha256").update(body).digest("hex"),
    };
    return this.#call(key, `chats/${room}/files`, { method: "PUT", headers, body });
  }

  /** Scout says "Note N" to Dana for each N, in order, on one pipelined connection. */
  async flood(first: number, last: number): Promise<void> {
    const { host, hostname, port } = new URL(this.url);
    const requests = [];
    for (let n = first; n <= last; n++) {
      const message = { content: `Note ${n}`, mentions: [{ handle: "dana" }] };
      const body = JSON.stringify({ message });
      const head = [
        "POST /api/v1/agent/chats/lobby/messages HTTP/1.1",
        `Host: ${host}`,
        `X-API-Key: ${SCOUT}`,
        "Content-Type: application/json",
        `Content-Length: ${body.length}`,
        `Connection: ${n === last ? "close" : "keep-alive"}`,
      ];
      requests.push(`${head.join("\r\n")}\r\n\r\n${body}`);
    }
    const socket = connect(Number(port), hostname);
    socket.write(requests.join(""));
    assert.equal((await text(socket)).match(/HTTP\/1.1 201/g)?.length, requests.length);
  }

  async #call(key: string, path: string, request: RequestInit): Promise<string> {
    const side = key.startsWith("band_u") ? "me" : "agent";
    // A connection that is kept would outlive a restart.
    const headers = { ...request.headers, "X-API-Key": key, Connection: "close" };
    const response = await fetch(`${this.url}/api/v1/${side}/${path}`, { ...request, headers });
    const body = await response.text();
    assert.ok(response.ok, `${path}: ${response.status} ${body}`);
    return JSON.parse(body).data.id;
  }
}
