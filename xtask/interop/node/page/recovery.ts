// The page comes back by itself after a restart or a fault, and loses no typed text.

import assert from "node:assert/strict";
import { join } from "node:path";
import { sandbox } from "./browser.ts";
import { DANA, SCOUT } from "./sandbox.ts";
import { check } from "./visitor.ts";

await check("it comes back after a restart, with the same world or another", async (person) => {
  const notice = person.page.getByRole("status").filter({ hasText: "Reconnecting" });
  await person.open();
  await person.send("@echo before");
  await person.message("@Dana You said: before").waitFor();

  await sandbox.stop();
  await notice.waitFor();
  await person.box.fill("@echo after");
  await person.box.press("Enter");
  await person.alert("The sandbox did not answer.").waitFor();
  await sandbox.start();
  await person.heading("No messages yet").waitFor();
  await notice.waitFor({ state: "hidden" });
  await person.box.press("Enter");
  await person.message("@Dana You said: after").waitFor();

  await person.box.fill("@tester elsewhere");
  await sandbox.start(join(import.meta.dirname, "other-world.toml"));
  await person.heading("Ops").waitFor();
  await person.button("Stop Tester").waitFor();
  assert.equal(await person.room("Lobby").count(), 0);
  await person.alert("You wrote this in “Lobby”").waitFor();
  await person.box.press("Enter");
  await person.message("@Mira Tested: elsewhere").waitFor();
});

await check("without a connection, it says that the agents' states are unknown", async (dana) => {
  const scout = dana.page.locator("#people li", { hasText: "@dana/scout" });
  await sandbox.connect(SCOUT);
  await dana.open();
  const id = await sandbox.say(DANA, "lobby", "dana/scout", "Work");
  await sandbox.post(SCOUT, `chats/lobby/messages/${id}/processing`);
  await sandbox.post(SCOUT, "chats/lobby/activity", { working: true });
  await sandbox.say(SCOUT, "lobby", "dana", "[band-mcp] May I do this?");
  await dana.button("Yes").waitFor();

  await sandbox.stop();
  await scout.getByText("unknown").waitFor();
  await dana.delivery("@Scout Work", "Scout: unknown (the page is offline)");
  assert.equal(await dana.button("Stop Scout").count(), 0);
  assert.equal(await dana.button("Yes").count(), 0);
  assert.equal(await dana.page.getByText(/working|waiting for an approval/).count(), 0);

  await sandbox.start();
  await scout.getByText("offline").waitFor();
  await dana.button("Stop Scout").waitFor();
});

await check("after a restart, the draft of a room that is gone comes back too", async (dana) => {
  const notes = await sandbox.post(DANA, "chats", { chat: { title: "Notes" } });
  await dana.open(`#${notes}`);
  await dana.box.fill("For the notes");
  await dana.room("Lobby").click();
  await dana.box.fill("For the lobby");
  await sandbox.start();
  await dana.alert("You wrote this in “Notes”").waitFor();
  await dana.untilDraft("For the lobby\nFor the notes");
});

await check(
  "a send with an unclear reply is looked for, and posted once",
  async (dana) => {
    await dana.open();
    // The world's faults: a 502 after storing, and a 502 instead of storing.
    await dana.send("@scout one");
    await dana.box.fill("@scout two");
    await dana.box.press("Enter");
    await dana.alert("Your message is not in the room.").getByRole("button").click();
    await dana.untilDraft("");

    // Now the message is stored, but neither its reply nor the search for it gets through.
    await dana.page.evaluate(() => {
      const realFetch = fetch;
      window.fetch = async (url, options) => {
        const response = await realFetch(url, options);
        if (String(url).includes("/messages")) throw new TypeError("The network is down");
        return response;
      };
    });
    await dana.box.fill("@scout three");
    await dana.box.press("Enter");
    await dana.alert("Your message may have arrived").waitFor();
    await dana.page.reload();
    await dana.message("@Scout three").waitFor();
    await dana.untilDraft("");
    const words = (await sandbox.stored("lobby")).map((text) => text.split(" ")[1]);
    assert.deepEqual(words, ["one", "two", "three"]);
  },
  { world: join(import.meta.dirname, "unclear-world.toml") },
);

await check(
  "a slow send in one room does not hold up another",
  async (dana) => {
    await dana.open("#slow");
    await dana.box.fill("@scout slowly");
    await dana.box.press("Enter");
    await dana.room("Quick").click();
    await dana.untilDraft("");
    await dana.send("@scout quickly");
    await dana.message("@Scout quickly").waitFor();
    await dana.room("Slow").click();
    await dana.untilDraft("@scout slowly");
  },
  { world: join(import.meta.dirname, "unclear-world.toml") },
);

await check(
  "it gets over a failed read, a throttled send and a dropped socket",
  async (mira) => {
    await mira.open();
    await mira.alert("error 503").getByRole("button", { name: "Try again" }).click();
    await mira.heading("No messages yet").waitFor();
    await mira.box.fill("@tester this");
    await mira.box.press("Enter");
    await mira.alert("Try again in 3 s.").waitFor();
    await mira.box.press("Enter");
    await mira.message("@Mira Tested: this").waitFor();
    await mira.message("@Tester this").getByText("Tester: processed").waitFor();
  },
  { world: join(import.meta.dirname, "faulty-world.toml") },
);
