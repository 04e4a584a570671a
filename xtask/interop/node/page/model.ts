// The model behind the coding agent of `coding-agent.ts`. It prints its URL, and ends with its stdin.

import { type Api, type Call, type Output, type Refusal, serveModel } from "../model-apis.ts";

const REPORT =
  "## The build\n\n| Step | Seconds |\n| - | - |\n| link | 9 |\n\n```sh\nmake all\n```";
const REQUESTS = /Explain the build|Create the file ([\w/.-]+)|Do the impossible/g;

let pending: Call | undefined;

function next(api: Api, request: string): Output | Refusal {
  // A client also asks for such things as a title, and then offers no tools.
  if (api.tools.length === 0) return "Answering";
  const [words, path] = [...request.matchAll(REQUESTS)].at(-1) ?? [];
  if (words === "Explain the build") return REPORT;
  if (!path) {
    return { status: 400, error: { type: "invalid_request_error", message: "It cannot be done" } };
  }
  if (pending && api.result(pending) !== undefined) return "I have created it";
  pending = { id: "call_write", tool: "Write", input: { file_path: path, content: "x" } };
  return pending;
}

await serveModel(next);
