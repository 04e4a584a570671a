// The client of the TypeScript SDK 2.x.

import {
  Client,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { connection, identity, relay } from "./bridge.ts";

function open(): Transport {
  if (connection.type === "stdio") return new StdioClientTransport(connection);
  const Http = connection.type === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
  return new Http(new URL(connection.url), { requestInit: { headers: connection.headers } });
}

const client = new Client(identity, { versionNegotiation: { mode: "auto" } });
await client.connect(open());
await relay(client, client.getNegotiatedProtocolVersion());
