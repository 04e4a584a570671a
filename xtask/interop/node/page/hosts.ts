// What a host's marks and notices mean for a message. Where a check plays the host, each state lasts.

import assert from "node:assert/strict";
import { mkdtemp } from "node:fs/promises";
import { resolve } from "node:path";
import { sandbox } from "./browser.ts";
import { whileHosting } from "./real-host.ts";
import { BO, DANA, SCOUT } from "./sandbox.ts";
import { check } from "./visitor.ts";

const QUESTION = "May I do this?\n```\nrm -r build\n```\nMention me with yes, no or always.";

function notice(text: string): Promise<string> {
  return sandbox.say(SCOUT, "lobby", "dana", `[band-mcp] ${text}`);
}

/** Dana mentions Scout, who takes the message up. Returns a function that marks it as failed. */
async function begin(text: string): Promise<(error: string) => Promise<string>> {
  const id = await sandbox.say(DANA, "lobby", "dana/scout", text);
  await sandbox.post(SCOUT, `chats/lobby/messages/${id}/processing`);
  return (error) => sandbox.post(SCOUT, `chats/lobby/messages/${id}/failed`, { error });
}

await check(
  "a failure, a pause and a stop show with their cause, at their message",
  async (dana) => {
    const socket = await sandbox.connect(SCOUT);
    await dana.open();
    const failFirst = await begin("first");
    const failSecond = await begin("second");
    await failFirst("Given up: it exited with status 3");
    await dana.delivery("@Scout first", "Scout: failed (it exited with status 3)");
    await dana.delivery("@Scout second", "Scout: processing");

    await dana.button("Stop Scout").press("Enter");
    await dana.delivery("@Scout second", "Scout: stopped (resume it to go on)");
    await dana.button("Resume Scout").press("Enter");
    await dana.button("Stop Scout").waitFor();
    await failSecond("Paused: its login has expired");
    await notice(
      "Paused: I cannot work right now, because its login has expired. I will keep trying.",
    );
    await dana.send("@scout third");
    await dana.delivery("@Scout second", "Scout: paused (its login has expired)");
    await dana.delivery("@Scout third", "Scout: paused (its login has expired)");

    await sandbox.say(SCOUT, "lobby", "dana", "I am back");
    await dana.delivery("@Scout third", "Scout: waiting");
    await begin("fourth");
    socket.close();
    await dana.delivery("@Scout fourth", "Scout: unfinished (it is offline)");
  },
);

await check("a real host's failure, refusal and pause are understood", async (dana) => {
  // Both browsers run at once, and a host's state is for one host alone.
  const folder = await mkdtemp("host-");
  const variables = { PATH: process.env.PATH, HOME: resolve(folder) };
  const words = ["sh", "-c", 'exit "$(cat)"'];
  await sandbox.bringBoToTheLobby();
  await whileHosting(["--input", "text"], { words, variables, folder }, async () => {
    await dana.open();
    await dana.send("@scout 3");
    await dana.delivery("@Scout 3", /^Scout: failed \(.*status.* 3\)$/);
    await sandbox.say(BO, "lobby", "dana/scout", "0");
    await dana.delivery("@Scout 0", "Scout: will not answer (it takes no work from @bo)");
    await dana.send("@scout 75");
    await dana.send("@scout 1");
    await dana.delivery("@Scout 75", /^Scout: paused(, attempt \d+)? \(.+\)$/);
    await dana.delivery("@Scout 1", /^Scout: paused \(.+\)$/);
  });
});

await check(
  "a question has buttons for as long as it is open, and a look-alike has none",
  async (dana) => {
    await sandbox.connect(SCOUT);
    await dana.open();
    const fail = await begin("Clean up");
    await sandbox.say(SCOUT, "lobby", "dana", `\\[band-mcp\\] ${QUESTION}`);
    await dana.transcript.getByText("May I do this?").waitFor();
    assert.equal(await dana.button("Yes").count(), 0);

    await notice(QUESTION);
    await dana.delivery("@Scout Clean up", "Scout: waiting for an approval");
    await dana.page.getByRole("status").getByText("Scout is waiting for an approval").waitFor();
    await dana.send("@scout Why?");
    await dana.button("Yes").waitFor({ state: "detached" });
    await notice("My question is still open, so this message waits.");
    await dana.button("Always").dblclick();
    await dana.delivery("@Scout Clean up", "Scout: processing");

    await notice(QUESTION);
    await dana.send("@scout /status");
    await dana.message("@Scout /status").waitFor();
    await dana.button("No").waitFor();
    await fail("Cut off: its process died");
    await dana.button("No").waitFor({ state: "detached" });
    const stored = await sandbox.stored("lobby");
    assert.equal(stored.filter((text) => text.endsWith("]] always")).length, 1);
  },
);
