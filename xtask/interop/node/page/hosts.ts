// What a host's marks and notices mean for a message. Where a check plays the host, each state lasts.

import assert from "node:assert/strict";
import { join } from "node:path";
import { sandbox } from "./browser.ts";
import { whileHostingScript } from "./real-host.ts";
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
  await sandbox.bringBoToTheLobby();
  await whileHostingScript('exit "$(cat)"', async () => {
    await dana.open();
    await dana.send("@scout 3");
    await dana.delivery("@Scout 3", /^Scout: failed \(.*status.* 3\)$/);
    await sandbox.say(BO, "lobby", "dana/scout", "0");
    await dana.delivery("@Scout 0", "Scout: will not answer (it takes no work from @bo)");
    await dana.send("@scout 75");
    await dana.send("@scout 1");
    await dana.delivery("@Scout 75", /^Scout: paused \(.+\)$/);
    await dana.delivery("@Scout 1", /^Scout: paused \(.+\)$/);
  });
});

await check("what a real host ends on /stop shows as stopped, until /retry", (dana) =>
  whileHostingScript("sleep 60", async () => {
    await dana.open();
    await dana.send("@scout Work");
    await dana.delivery("@Scout Work", "Scout: processing");
    await dana.send("@scout More work");
    await dana.send("@scout /stop");
    await dana.delivery("@Scout Work", "Scout: stopped for good");
    await dana.delivery("@Scout More work", "Scout: stopped for good");

    await dana.send("@scout /retry");
    await dana.delivery("@Scout Work", "Scout: processing");
    await dana.send("@scout /stop");
    await dana.delivery("@Scout Work", "Scout: stopped for good");
  }),
);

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
    await dana.button("Always").dblclick();
    await dana.delivery("@Scout Clean up", "Scout: processing");

    await notice(QUESTION);
    await dana.button("No").waitFor();
    await fail("Cut off: its process died");
    await dana.button("No").waitFor({ state: "detached" });
    const stored = await sandbox.stored("lobby");
    assert.equal(stored.filter((text) => text.endsWith("]] always")).length, 1);
  },
);

await check("only an answer or /stop closes a question", async (dana) => {
  await sandbox.connect(SCOUT);
  await dana.open();
  await notice(QUESTION);
  for (const text of [
    "/new",
    "/STATUS",
    "/stop.txt",
    "Why?",
    "yes?",
    "yes, but not now",
    "thanks",
  ]) {
    await dana.send(`@scout ${text}`);
    await dana.message(`@Scout ${text}`).waitFor();
    assert.equal(await dana.button("Yes").count(), 1, text);
  }
  for (const text of ["OK, go ahead!", "always, thanks", "👍", "No, use the linter", "/STOP!"]) {
    await dana.send(`@scout ${text}`);
    await dana.button("Yes").waitFor({ state: "detached" });
    await notice("My question changed just before your answer, so read it again.");
    await dana.button("Yes").waitFor();
  }
});

await check(
  "an answer with an unclear reply is looked for before it is offered again",
  async (dana) => {
    await sandbox.connect(SCOUT);
    await notice(QUESTION);
    await dana.open();
    await dana.button("Yes").click();
    await dana.alert("Your answer is not in the room.").waitFor();

    // Now it is stored, but the page gets neither a good reply, nor its push, nor its first look.
    await dana.page.evaluate(() => {
      const realFetch = fetch;
      window.fetch = (url, options) => {
        if (!String(url).includes("since=")) return realFetch(url, options);
        window.fetch = realFetch;
        return Promise.reject(new TypeError("The network is down"));
      };
    });
    await dana.button("Yes").click();
    const doubt = dana.alert("Your answer may have arrived");
    await doubt.waitFor();
    assert.ok(await dana.button("Yes").isDisabled());
    const looked = dana.page.waitForResponse(/since=/);
    await doubt.getByRole("button", { name: "Try again" }).click();
    await looked;
    await sandbox.event(SCOUT, "lobby", "thought", "Carrying on");
    await dana.transcript.getByText("Carrying on").first().waitFor();
    assert.ok(await dana.button("Yes").isDisabled());
    const stored = await sandbox.stored("lobby");
    assert.equal(stored.filter((text) => text.endsWith("]] yes")).length, 1);
  },
  { world: join(import.meta.dirname, "unclear-answer-world.toml") },
);
