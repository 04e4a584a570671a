// `band-mcp sandbox` as a child process, and the REST calls of those who share a room with the page.

import assert from "node:assert/strict";
import { type ChildProcess, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:net";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";

export const SCOUT = "band_a_sandbox_scout";
export const ECHO = "band_a_sandbox_echo";
export const DANA = "band_u_sandbox_dana";
export const BO = "band_u_sandbox_bo";

export class Sandbox {
  url = "";
  /** The path of `band-mcp`. */
  program: string;
  #child: ChildProcess | undefined;

  constructor(program: string) {
    this.program = program;
    process.on("exit", () => this.#child?.kill());
  }

  /** On the port that it had before, if any. Without a file, it has the demo world. */
  async start(world?: string): Promise<void> {
    await this.stop();
    const port = this.url ? ["--port", new URL(this.url).port] : [];
    const options = [...port, ...(world ? ["--world", world] : [])];
    const child = spawn(this.program, ["sandbox", ...options], {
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
    const made = await this.#call(key, path, {
      method: "POST",
      headers,
      body: JSON.stringify(body),
    });
    return made.id;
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

  async upload(key: string, room: string, name: string, body: string | Buffer<ArrayBuffer>) {
    const headers = {
      "Content-Type": "application/octet-stream",
      "X-File-Name": name,
      "X-File-Sha256": createHash("sha256").update(body).digest("hex"),
    };
    const file = await this.#call(key, `chats/${room}/files`, { method: "PUT", headers, body });
    return file.id as string;
  }

  /** In the demo world, Bo becomes Dana's contact, and she adds him. */
  async bringBoToTheLobby(): Promise<void> {
    const asked = { contact_request: { recipient_handle: "dana" } };
    const request = await this.post(BO, "contacts/requests", asked);
    await this.post(DANA, `contacts/requests/${request}/approve`);
    const bo = await this.#call(BO, "profile", {});
    await this.post(DANA, "chats/lobby/participants", { participant: { participant_id: bo.id } });
  }

  /** The texts that a room holds, oldest first, as Band stores them. */
  async stored(room: string): Promise<string[]> {
    const path = `chats/${room}/messages?message_type=text&limit=100`;
    const messages: { content: string }[] = await this.#call(DANA, path, {});
    return messages.map(({ content }) => content).reverse();
  }

  /** An agent is online until its socket is closed, or the sandbox stops. */
  async connect(key: string): Promise<WebSocket> {
    const socket = new WebSocket(`${this.url}/api/v1/socket/websocket?vsn=2.0.0&api_key=${key}`);
    await once(socket, "open");
    const heartbeat = JSON.stringify([null, "1", "phoenix", "heartbeat", {}]);
    const timer = setInterval(() => socket.send(heartbeat), 15_000);
    socket.addEventListener("close", () => clearInterval(timer));
    return socket;
  }

  /** Scout says a text to Dana for each N, in order, on one pipelined connection. */
  async flood(first: number, last: number, write = (n: number) => `Note ${n}`): Promise<void> {
    const { host, hostname, port } = new URL(this.url);
    const requests = [];
    for (let n = first; n <= last; n++) {
      const message = { content: write(n), mentions: [{ handle: "dana" }] };
      const body = JSON.stringify({ message });
      const head = [
        "POST /api/v1/agent/chats/lobby/messages HTTP/1.1",
        `Host: ${host}`,
        `X-API-Key: ${SCOUT}`,
        "Content-Type: application/json",
        `Content-Length: ${Buffer.byteLength(body)}`,
        `Connection: ${n === last ? "close" : "keep-alive"}`,
      ];
      requests.push(`${head.join("\r\n")}\r\n\r\n${body}`);
    }
    const socket = connect(Number(port), hostname);
    socket.write(requests.join(""));
    assert.equal((await text(socket)).match(/HTTP\/1.1 201/g)?.length, requests.length);
  }

  async #call(key: string, path: string, request: RequestInit) {
    const side = key.startsWith("band_u") ? "me" : "agent";
    // A connection that is kept would outlive a restart.
    const headers = { ...request.headers, "X-API-Key": key, Connection: "close" };
    const response = await fetch(`${this.url}/api/v1/${side}/${path}`, { ...request, headers });
    const body = await response.text();
    assert.ok(response.ok, `${path}: ${response.status} ${body}`);
    return JSON.parse(body).data;
  }
}
