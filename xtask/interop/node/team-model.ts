// A model that plays each role of `examples/team/coding.toml`. Asked to add a fruit, the team commits a file of that name.
//
// It keeps no state, since rooms work at once and their host is killed. The coder commits only once the file that
// the argument names exists, and leaves a file beside that to show that it waits.

import { call, run } from "./agent-tools.ts";
import { type Api, type Call, type Output, serveModel } from "./model-apis.ts";

const gate = process.argv[2] ?? "";

/** The model's last call in this turn. The step of the work is a part of its id. */
function lastStep(api: Api, turn: string): { step: string; result: string } | undefined {
  const [id, step] = [...turn.matchAll(/call_[0-9a-f]{32}_([a-z]+)/g)].at(-1) ?? [];
  if (!id || !step) return undefined;
  return { step, result: api.result({ id, tool: "", input: {} }) ?? "" };
}

function asStep(step: string, made: Call): Call {
  return { ...made, id: `${made.id}_${step}` };
}

function plan(api: Api, turn: string, fruit: string | undefined): Output {
  const band = (step: string, tool: string, input: object): Call =>
    asStep(step, call(api.nameOf(tool) ?? tool, input));
  const last = lastStep(api, turn);
  // A teammate's answer to a question from before the kill starts a turn.
  if (!fruit) return last ? "Noted" : band("silence", "band_no_reply", {});
  switch (last?.step) {
    case undefined:
      return band("build", "band_ask", { content: `Add ${fruit}`, mentions: ["coder"] });
    case "build":
      return band("review", "band_ask", { content: `Check ${fruit}`, mentions: ["reviewer"] });
    default:
      return `Report: ${last?.result.match(/Approved [\w ]+/)?.[0] ?? last?.result}`;
  }
}

function code(api: Api, turn: string, fruit: string | undefined): Output {
  if (lastStep(api, turn)?.result.includes(`Commit of ${fruit}`)) return `I have added ${fruit}`;
  const commit = `git add . && git commit -qm 'Commit of ${fruit}'; git log -1 --format=%s`;
  const wait = `touch ${gate}.${fruit}; sleep 1`;
  const script = `touch ${fruit}; if [ -e ${gate} ]; then ${commit}; else ${wait}; fi`;
  return asStep("commit", run(api, script));
}

function review(api: Api, turn: string): Output {
  const last = lastStep(api, turn);
  if (last) return `Approved ${last.result.trim()}`;
  return asStep("log", run(api, "git log -1 --format=%s"));
}

await serveModel((api, request) => {
  if (api.tools.length === 0) return "A title";
  const turn = request.slice(request.lastIndexOf("The message to answer"));
  const fruit = turn.match(/> @\S+ Add (\w+)/)?.[1];
  if (request.includes("You are the planner")) return plan(api, turn, fruit);
  if (request.includes("You are the coder")) return code(api, turn, fruit);
  if (request.includes("You are the reviewer")) return review(api, turn);
  return "I have no role";
});
