/** The `band-mcp` command, as the host of a program whose turn lasts until the test ends it. */

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { describe, test } from "node:test";
import { Sandbox } from "band-mcp-rs";
import { install } from "./install.js";

/** Node.js cannot make a terminal. This gives one to its arguments, and exits as they do. */
const IN_TERMINAL =
  "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
/** It connects to the test, and answers with what it is sent. */
const PROGRAM = "net.connect(process.argv[1], '127.0.0.1').pipe(process.stdout)";
const WAYS = [
  { name: "with execve", flags: [], skip: !process.execve },
  { name: "without execve", flags: ["--import=data:text/javascript,delete process.execve"] },
];

/** Resolves once a turn runs. The launcher, or its terminal, has a process group of its own. */
async function hostTurn(t, flags, { inTerminal = false } = {}) {
  const band = await new Sandbox().start();
  t.after(() => band.close());
  const listener = createServer().listen(0, "127.0.0.1");
  t.after(() => listener.close());
  await once(listener, "listening");

  const launcher = [process.execPath, ...flags, join(install(t).own, "dist/cli.js")];
  const program = [process.execPath, "--eval", PROGRAM, String(listener.address().port)];
  const terminal = inTerminal ? ["python3", "-c", IN_TERMINAL] : [];
  const [file, ...args] = [...terminal, ...launcher, "run", "--", ...program];
  const env = { ...process.env, BAND_BASE_URL: band.url, BAND_AGENT_KEY: band.agentKey };
  const host = spawn(file, args, { env, detached: true });
  t.after(() => host.kill());
  // This waits for the output to end, and so for the binary as well.
  const closed = once(host, "close");
  const log = createInterface({ input: inTerminal ? host.stdout : host.stderr });
  const stopping = new Promise((resolve) => {
    log.on("line", (line) => /stopping/i.test(line) && resolve());
  });

  const lobby = `${band.url}/api/v1/me/chats/lobby/messages`;
  const headers = { "X-API-Key": band.userKey, "Content-Type": "application/json" };
  const message = { content: "Go", mentions: [{ id: band.agentId }] };
  const connected = once(listener, "connection");
  await fetch(lobby, { method: "POST", headers, body: JSON.stringify({ message }) });
  const [turn] = await connected;
  turn.on("error", () => {});
  t.after(() => turn.destroy());

  /** Ends the turn once the host is stopping, and checks that its answer was still posted. */
  async function assertTurnFinishes() {
    await Promise.race([stopping, closed]);
    turn.end("Finished in peace");
    const [status] = await closed;
    assert.match(await (await fetch(lobby, { headers })).text(), /Finished in peace/);
    return status;
  }
  return { host, turn, stopping, closed, assertTurnFinishes };
}

for (const { name, flags, skip } of WAYS) {
  describe(name, { skip, timeout: 120_000 }, () => {
    test("one Ctrl-C lets the turn finish", async (t) => {
      const { host, assertTurnFinishes } = await hostTurn(t, flags, { inTerminal: true });
      host.stdin.write("\x03");
      assert.equal(await assertTurnFinishes(), 0);
    });

    test("a further Ctrl-C ends the turn", async (t) => {
      const { host, stopping, closed } = await hostTurn(t, flags, { inTerminal: true });
      host.stdin.write("\x03");
      await stopping;
      const pressing = setInterval(() => host.stdin.write("\x03"), 500);
      t.after(() => clearInterval(pressing));
      host.stdin.on("error", () => {});
      assert.deepEqual(await closed, [1, null]);
    });

    for (const signal of ["SIGINT", "SIGTERM"]) {
      for (const target of ["launcher", "group"]) {
        test(`${signal} to the ${target} lets the turn finish`, async (t) => {
          const { host, assertTurnFinishes } = await hostTurn(t, flags);
          process.kill(target === "group" ? -host.pid : host.pid, signal);
          assert.equal(await assertTurnFinishes(), 0);
        });
      }
    }

    test("the host ends when the launcher is killed", async (t) => {
      const { host, turn, closed } = await hostTurn(t, flags);
      host.kill("SIGKILL");
      turn.end("Too late");
      assert.deepEqual(await closed, [null, "SIGKILL"]);
    });

    test("it has the binary's input, output and status", (t) => {
      const cli = join(install(t).own, "dist/cli.js");
      const run = (args, input) =>
        spawnSync(process.execPath, [...flags, cli, ...args], { input, encoding: "utf8" });
      const stopped = run(["embed"], '{"id":1,"method":"stop"}\n');
      assert.deepEqual([JSON.parse(stopped.stdout).id, stopped.stderr, stopped.status], [1, "", 0]);
      assert.equal(run(["--no-such-flag"]).status, 2);
    });

    test("a binary that cannot be run is named", (t) => {
      const { own, platform } = install(t);
      rmSync(join(platform, "band-mcp"));
      writeFileSync(join(platform, "band-mcp"), "");
      const { status, stderr } = spawnSync(process.execPath, [...flags, join(own, "dist/cli.js")]);
      assert.match(String(stderr), /^error: .*EACCES/);
      assert.equal(status, 1);
    });
  });
}
