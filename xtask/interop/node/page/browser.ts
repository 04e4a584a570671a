// Starts what the first two arguments name: the command `band-mcp`, and Chromium.

import assert from "node:assert/strict";
import { type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { Sandbox } from "./sandbox.ts";

/** Only a fault reaches it, so it allows for a busy machine. */
export const TIMEOUT_MS = 40_000;

const [command, executablePath] = process.argv.slice(2);
assert.ok(command && executablePath, "the arguments are the paths of band-mcp and Chromium");

export const sandbox = new Sandbox(command);
const browser = await chromium.launch({
  executablePath,
  args: ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});

/** A blank page with a profile of its own. */
export async function newPage(options: BrowserContextOptions = {}): Promise<Page> {
  const context = await browser.newContext({ locale: "en-GB", ...options });
  context.setDefaultTimeout(TIMEOUT_MS);
  return context.newPage();
}

export async function finish(): Promise<void> {
  await Promise.all([browser.close(), sandbox.stop()]);
}
