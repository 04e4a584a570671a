// server-everything on HTTP. Left alone it listens on every interface, and has no setting against that.

import { Server } from "node:net";

const listen = Server.prototype.listen;
Server.prototype.listen = function (this: Server, port: unknown, ready: unknown): Server {
  return Reflect.apply(listen, this, [Number(port), "127.0.0.1", ready]);
};

const transport = "@modelcontextprotocol/server-everything/dist/transports/streamableHttp.js";
await import(transport);
