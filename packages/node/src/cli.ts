#!/usr/bin/env node
/** The `band-mcp` command: becomes the binary, or else runs it and ends as it does. */

import { spawn } from "node:child_process";
import { accessSync, constants as permissions } from "node:fs";
import { constants } from "node:os";
import { findBinary } from "./binary.js";
import { relaySignals } from "./signals.js";

/** Node.js has this from 22.15, and it works everywhere but on Windows. */
const { execve } = process as {
  execve?: (file: string, args: string[], env: NodeJS.ProcessEnv) => never;
};

function launch(binary: string, args: string[]): void {
  if (execve && process.platform !== "win32") {
    // A failure of `execve` cannot be caught: it aborts Node.js.
    accessSync(binary, permissions.X_OK);
    execve(binary, [binary, ...args], process.env);
  }
  const child = spawn(binary, args, { stdio: "inherit" });
  relaySignals(child);
  child.on("error", fail);
  child.on("exit", (status, signal) => {
    process.exitCode = signal ? 128 + constants.signals[signal] : (status ?? 1);
  });
}

function fail(error: Error): void {
  console.error(`error: ${error.message}`);
  process.exitCode = 1;
}

try {
  launch(findBinary(), process.argv.slice(2));
} catch (error) {
  fail(error as Error);
}
