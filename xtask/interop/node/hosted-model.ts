// A model that does what a mention asks: it counts who is in the room, writes a file, runs a command, repeats a
// number, or recalls a word. It prints its URL, and ends with its stdin.
//
// While the file that its argument names exists, its provider has set a usage limit.

import { existsSync } from "node:fs";
import { type Api, type Call, type Output, type Refusal, serveModel } from "./model-apis.ts";

const limitFile = process.argv[2] ?? "";
let pending: Call | undefined;

function call(tool: string, input: object | string): Call {
  pending = { id: `call_${crypto.randomUUID().replaceAll("-", "")}`, tool, input };
  return pending;
}

function write(api: Api, path: string): Call {
  if (api.tools.includes("Write")) return call("Write", { file_path: path, content: "x" });
  if (api.tools.includes("write")) return call("write", { filePath: path, content: "x" });
  if (api.tools.includes("write_file")) {
    return call("write_file", { file_path: path, content: "x" });
  }
  return call("apply_patch", `*** Begin Patch\n*** Add File: ${path}\n+x\n*** End Patch\n`);
}

function touch(api: Api, path: string): Call {
  const command = `touch ${path}`;
  const shell = ["Bash", "bash", "run_shell_command"].find((tool) => api.tools.includes(tool));
  if (shell) return call(shell, { command, description: "band_band_get_participants" });
  const reason = { sandbox_permissions: "require_escalated", justification: "It is needed" };
  return call("exec_command", { cmd: command, ...reason });
}

function report(result: string): string {
  const people = result.match(/"handle\\?":/g)?.length;
  return people ? `I see ${people} here` : `My call gave ${result}`;
}

function next(api: Api, request: string): Output | Refusal {
  if (existsSync(limitFile)) return api.usageLimit;
  // A client also asks for such things as a title, and then offers no tools.
  if (api.tools.length === 0) return "Answering";
  const result = pending && api.result(pending);
  const message = request.slice(request.lastIndexOf("The message to answer"));
  // A refusal can end a turn before its result reaches the model.
  const isSameTurn = pending !== undefined && message.includes(pending.id);
  pending = undefined;
  if (result !== undefined && isSameTurn) return report(result);

  const [, verb, subject = ""] = message.match(/> @\S+ (\w+) ([\w/.-]+)/) ?? [];
  switch (verb) {
    case "Who": {
      const tool = api.nameOf("band_get_participants");
      return tool ? call(tool, {}) : `Band's tools are not among ${api.tools}`;
    }
    case "Write":
      return write(api, subject);
    case "Touch":
      return touch(api, subject);
    case "Repeat":
      return `Here is ${subject}`;
    case "Remember":
      // The word stands only in a call, so the room's history cannot give it away.
      return call(api.nameOf("band_send_event") ?? "", {
        content: `The word is ${[...subject].reverse().join("")}`,
        message_type: "thought",
      });
    case "Recall":
      return request.match(/The word is \w+/)?.[0] ?? "I have forgotten it";
    default:
      return "I was not shown the message";
  }
}

await serveModel(next);
