// A model that does what a mention asks: it counts who is in the room, writes a file, runs a command, repeats
// numbers, recalls a word, or says what it was told. It prints its URL, and ends with its stdin.
//
// While the file that its argument names exists, its provider has set a usage limit.

import { existsSync } from "node:fs";
import { call, read, run, write } from "./agent-tools.ts";
import { type Api, type Call, type Output, type Refusal, serveModel } from "./model-apis.ts";

const limitFile = process.argv[2] ?? "";
let pending: Call | undefined;

/** The path that follows these words of the prompt. */
function pathAfter(words: string, message: string): string {
  return message.match(new RegExp(`${words} ([\\w/.-]+)`))?.[1] ?? "";
}

function report(result: string): string {
  const people = result.match(/"handle\\?":/g)?.length;
  return people ? `I see ${people} here` : `My call gave ${result}`;
}

function next(api: Api, request: string): Output | Refusal {
  if (existsSync(limitFile)) return api.usageLimit;
  // A client also asks for such things as a title, and then offers no tools.
  if (api.tools.length === 0) return `Answering on ${api.model}`;
  const result = pending && api.result(pending);
  const message = request.slice(request.lastIndexOf("The message to answer"));
  // A refusal can end a turn before its result reaches the model.
  const isSameTurn = pending !== undefined && message.includes(pending.id);
  pending = undefined;
  if (result !== undefined && isSameTurn) {
    const correction = message.match(/> @\S+ Instead (\w+)/)?.[1];
    return correction ? `I was told ${correction}` : report(result);
  }

  const [, verb, subject = ""] = message.match(/> @\S+ (\w+) ([\w/.-]+)/) ?? [];
  switch (verb) {
    case "Who": {
      const tool = api.nameOf("band_get_participants");
      return tool ? call(tool, {}) : `Band's tools are not among ${api.tools}`;
    }
    case "Write":
      return write(api, subject);
    case "Touch":
      return run(api, `touch ${subject}`);
    case "Repeat":
      return `Here is ${message.match(/(?<=> @\S+ Repeat )\d+/g)?.join(" ")}`;
    case "Await":
      return run(api, `until [ -e ${subject} ]; do touch ${subject}.awaited; sleep 0.1; done`);
    case "Shared":
      return read(api, pathAfter("saved as", message));
    case "Return":
      return write(api, `${pathAfter("in the folder", message)}/${subject}`);
    case "Role":
      return request.match(/You look after the \w+/)?.[0] ?? "I have no role";
    case "Model":
      return `I run on ${api.model}`;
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

await serveModel((api, request) => {
  const output = next(api, request);
  if (typeof output === "object" && "tool" in output) pending = output;
  return output;
});
