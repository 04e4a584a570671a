// Lends a connected MCP client to `cargo xtask interop`, in the way that ../python/bridge.py describes.

import { createInterface } from "node:readline";

type Connection =
  | { type: "stdio"; command: string; args: string[]; env: Record<string, string> }
  | { type: "http" | "sse"; url: string; headers: Record<string, string> };

interface Client {
  listTools(): Promise<{ tools: { name: string }[] }>;
  callTool(call: { name: string; arguments: Record<string, unknown> }): Promise<unknown>;
  close(): Promise<void>;
}

export const connection: Connection = JSON.parse(process.argv[2] ?? "");
export const identity = { name: "interop", version: "0" };

export async function relay(client: Client, protocol: string | undefined): Promise<void> {
  const { tools } = await client.listTools();
  console.log(JSON.stringify({ protocol, tools: tools.map((tool) => tool.name) }));
  for await (const line of createInterface({ input: process.stdin })) {
    console.log(JSON.stringify(await client.callTool(JSON.parse(line))));
  }
  await client.close();
}
