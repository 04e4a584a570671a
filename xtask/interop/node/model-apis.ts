// As much of three providers' streaming APIs as a coding agent needs for a tool call and an answer.

import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import * as consumers from "node:stream/consumers";

export type Call = { id: string; tool: string; input: object | string };
/** A tool call, or the text that ends the turn. */
export type Output = Call | string;
/** The provider refuses the request. */
export type Refusal = { status: number; error: object };

export interface Api {
  /** The model that the request is for. */
  model: string;
  /** The names of the tools that the request offers. */
  tools: string[];
  /** What the client calls one of band-mcp's tools, if it offers it. */
  nameOf(tool: string): string | undefined;
  /** What the request shows the model as the result of the call. */
  result(call: Call): string | undefined;
  /** The server-sent events that answer it. */
  events(output: Output): object[];
  /** What the provider answers during a limit that lasts for hours. */
  usageLimit: Refusal;
}

type Content = string | { text?: string }[];

function text(content: Content | undefined): string | undefined {
  return typeof content === "string" ? content : content?.map((part) => part.text).join("\n");
}

type AnthropicRequest = {
  model: string;
  tools?: { name: string }[];
  messages: { content: string | { tool_use_id?: string; content?: Content }[] }[];
};

function anthropic(request: AnthropicRequest): Api {
  const blocks = request.messages.flatMap(({ content }) => (Array.isArray(content) ? content : []));
  const tools = request.tools?.map((tool) => tool.name) ?? [];
  return {
    model: request.model,
    tools,
    nameOf: (tool) => tools.find((name) => name.endsWith(tool)),
    result: (call) => text(blocks.find((block) => block.tool_use_id === call.id)?.content),
    events(output) {
      const [block, delta, stop_reason] =
        typeof output === "string"
          ? [{ type: "text", text: "" }, { type: "text_delta", text: output }, "end_turn"]
          : [
              { type: "tool_use", id: output.id, name: output.tool, input: {} },
              { type: "input_json_delta", partial_json: JSON.stringify(output.input) },
              "tool_use",
            ];
      const usage = { input_tokens: 1, output_tokens: 1 };
      const id = `msg_${crypto.randomUUID()}`;
      const message = { id, type: "message", role: "assistant", model: "scripted", content: [] };
      return [
        { type: "message_start", message: { ...message, usage } },
        { type: "content_block_start", index: 0, content_block: block },
        { type: "content_block_delta", index: 0, delta },
        { type: "content_block_stop", index: 0 },
        { type: "message_delta", delta: { stop_reason }, usage },
        { type: "message_stop" },
      ];
    },
    usageLimit: {
      status: 400,
      error: {
        type: "invalid_request_error",
        message: "You have reached your specified API usage limits.",
      },
    },
  };
}

type OpenAiRequest = {
  model: string;
  input: { call_id?: string; output?: Content; tools?: { name: string }[] }[];
};

/** Codex lists no MCP tool. Its model reaches them from a script, and sees what that prints. */
function openAi(request: OpenAiRequest): Api {
  return {
    model: request.model,
    tools: request.input.flatMap((item) => item.tools ?? []).map((tool) => tool.name),
    nameOf: (tool) => `mcp__band__${tool}`,
    result: (call) => text(request.input.findLast((item) => item.call_id === call.id)?.output),
    events(output) {
      const call = ({ id, tool, input }: Call): object => {
        const result = `const result = await tools.${tool}(${JSON.stringify(input)})`;
        const script = `${result}; text(result.content?.[0].text ?? result)`;
        return { type: "custom_tool_call", call_id: id, name: "exec", input: script };
      };
      const item =
        typeof output === "string"
          ? { type: "message", role: "assistant", content: [{ type: "output_text", text: output }] }
          : call(output);
      const response = { id: `resp_${crypto.randomUUID()}` };
      return [
        { type: "response.created", response },
        { type: "response.output_item.done", item },
        { type: "response.completed", response },
      ];
    },
    usageLimit: { status: 429, error: { type: "usage_limit_reached", plan_type: "plus" } },
  };
}

type GeminiRequest = {
  tools?: { functionDeclarations?: { name: string }[] }[];
  contents: { parts: { functionResponse?: { id: string; response: Record<string, string> } }[] }[];
};

function gemini(request: GeminiRequest, model: string): Api {
  const declared = request.tools?.flatMap((tool) => tool.functionDeclarations ?? []) ?? [];
  const results = request.contents.flatMap(({ parts }) => parts.map((it) => it.functionResponse));
  const tools = declared.map((tool) => tool.name);
  return {
    model,
    tools,
    nameOf: (tool) => tools.find((name) => name.endsWith(tool)),
    result(call) {
      const response = results.find((result) => result?.id.endsWith(call.id))?.response;
      return response && Object.values(response).join("\n");
    },
    events(output) {
      const part =
        typeof output === "string"
          ? { text: output }
          : { functionCall: { id: output.id, name: output.tool, args: output.input } };
      const candidate = { content: { role: "model", parts: [part] }, finishReason: "STOP" };
      return [{ candidates: [candidate], usageMetadata: { promptTokenCount: 1 } }];
    },
    usageLimit: {
      status: 429,
      error: {
        code: 429,
        status: "RESOURCE_EXHAUSTED",
        message: "You exceeded your current quota",
        details: [
          {
            "@type": "type.googleapis.com/google.rpc.QuotaFailure",
            violations: [{ quotaId: "GenerateRequestsPerDayPerProjectPerModel" }],
          },
        ],
      },
    },
  };
}

/** The API that a POST to `url` speaks, if it asks for a completion. */
function apiAt(url: string, body: string): Api | undefined {
  const path = url.split("?")[0] ?? "";
  if (path.endsWith("/messages")) return anthropic(JSON.parse(body));
  if (path.endsWith("/responses")) return openAi(JSON.parse(body));
  const model = path.match(/([^/]+):streamGenerateContent$/)?.[1];
  if (model) return gemini(JSON.parse(body), model);
  return undefined;
}

/** Prints its URL, and answers each request with what `next` gives, until stdin ends. */
export async function serveModel(
  next: (api: Api, request: string) => Output | Refusal,
): Promise<void> {
  const server = createServer(async (request, response) => {
    const body = await consumers.text(request);
    const api = apiAt(request.url ?? "", body);
    if (!api) return void response.writeHead(404).end();
    const output = next(api, body);
    if (typeof output === "object" && "status" in output) {
      response.writeHead(output.status, { "content-type": "application/json" });
      return void response.end(JSON.stringify({ type: "error", error: output.error }));
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of api.events(output)) {
      const name = "type" in event ? `event: ${event.type}\n` : "";
      response.write(`${name}data: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  });
  server.listen(0, "127.0.0.1", () => {
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    console.log(JSON.stringify({ url }));
  });
  await consumers.text(process.stdin);
  server.close();
  server.closeAllConnections();
}
