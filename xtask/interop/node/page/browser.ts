// Starts what the first three arguments name: the command `band-mcp`, and a browser with its path.

import assert from "node:assert/strict";
import { type BrowserContextOptions, chromium, firefox, type Page } from "playwright-core";
import { Sandbox } from "./sandbox.ts";

/** Only a fault reaches it, so it allows for a busy machine. */
export const TIMEOUT_MS = 40_000;

const [command, name, executablePath, argument = ""] = process.argv.slice(2);
assert.ok(command && executablePath, "the arguments are band-mcp, a browser's name, and its path");

/** The fourth argument, whose meaning is up to each script. */
export const scriptArgument = argument;
export const sandbox = new Sandbox(command);
// This channel drives a Firefox as Mozilla ships it, and not Playwright's own build.
const browser = await (name === "firefox"
  ? firefox.launch({ executablePath, channel: "moz-firefox" })
  : chromium.launch({
      executablePath,
      args: ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    }));
export const browserName = `${name} ${browser.version()}`;

/** A blank page with a profile of its own. */
export async function newPage(options: BrowserContextOptions = {}): Promise<Page> {
  const context = await browser.newContext({ locale: "en-GB", ...options });
  context.setDefaultTimeout(TIMEOUT_MS);
  return context.newPage();
}

export async function finish(): Promise<void> {
  await Promise.all([browser.close(), sandbox.stop()]);
}
