// The client of the TypeScript SDK 1.x.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { connection, identity, relay } from "./bridge.ts";

function open(): Transport {
  if (connection.type === "stdio") return new StdioClientTransport(connection);
  const Http = connection.type === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
  return new Http(new URL(connection.url), { requestInit: { headers: connection.headers } });
}

// This client tells only its transport which version it has agreed on.
let protocol: string | undefined;
const transport = open();
const tellTransport = transport.setProtocolVersion?.bind(transport);
transport.setProtocolVersion = (version: string): void => {
  protocol = version;
  tellTransport?.(version);
};

const client = new Client(identity);
await client.connect(transport);
await relay(client, protocol);
