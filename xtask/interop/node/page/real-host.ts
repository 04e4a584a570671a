// `band-mcp run` as a child process, which hosts a program as Scout.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp } from "node:fs/promises";
import { resolve } from "node:path";
import { sandbox } from "./browser.ts";
import { SCOUT } from "./sandbox.ts";

export type Program = { words: string[]; variables: NodeJS.ProcessEnv; folder: string };

export async function whileHosting(
  flags: string[],
  program: Program,
  steps: () => Promise<void>,
): Promise<void> {
  const host = spawn(sandbox.program, ["run", ...flags, "--", ...program.words], {
    cwd: program.folder,
    env: { ...program.variables, BAND_BASE_URL: sandbox.url, BAND_AGENT_KEY: SCOUT },
    stdio: ["ignore", "ignore", "inherit"],
  });
  const ended = once(host, "exit");
  try {
    await steps();
  } finally {
    host.kill();
    await ended;
  }
}

/** The shell script gets each message's text on its stdin. */
export async function whileHostingScript(
  script: string,
  steps: () => Promise<void>,
): Promise<void> {
  // Both browsers run at once, and a host's state is for one host alone.
  const folder = await mkdtemp("host-");
  const variables = { PATH: process.env.PATH, HOME: resolve(folder) };
  const words = ["sh", "-c", script];
  await whileHosting(["--input", "text"], { words, variables, folder }, steps);
}
