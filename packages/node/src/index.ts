/** An MCP server for Band that an agent adapter embeds. */

export type { Endpoint, Sdk, SdkConfigs } from "./endpoint.js";
export { ServerError } from "./error.js";
export type { ToolResult } from "./result.js";
export { Sandbox, type SandboxOptions } from "./sandbox.js";
export type { JsonSchema, StandardSchema } from "./schema.js";
export { type Activity, type Group, LocalServer, type LocalServerOptions } from "./server.js";
export { type Effect, type Tool, type ToolContext, type ToolDefinition, tool } from "./tool.js";
