// Taking part: messages, rooms, people, and an agent at work.

import assert from "node:assert/strict";
import { sandbox } from "./browser.ts";
import { DANA, SCOUT } from "./sandbox.ts";
import { check } from "./visitor.ts";

await check("a person completes a mention of Echo, and sees the answer arrive", async (dana) => {
  await dana.open();
  await dana.heading("No messages yet").waitFor();
  await dana.box.pressSequentially("@ec");
  await dana.page.getByRole("option", { name: "Echo", selected: true }).waitFor();
  await dana.box.press("Enter");
  assert.equal(await dana.box.inputValue(), "@dana/echo ");
  await dana.box.pressSequentially("Hello\n");
  await dana.message("@Dana You said: Hello").waitFor();
  await dana.message("@Echo Hello").getByText("Echo: processed").waitFor();
  await dana.page.locator("[aria-live=polite]", { hasText: "You said: Hello" }).waitFor();

  await dana.send("Ask @SCOUT, not me@echo or @dana/echoes or @dana.");
  const asked = dana.message("Ask @Scout, not me@echo or @dana/echoes or @dana.");
  await asked.waitFor();
  assert.deepEqual(await asked.getByRole("listitem").allTextContents(), ["Scout: waiting"]);

  await dana.send("@scout, run `@echo off` from example.com/@echo");
  const withCode = dana.message("from example.com/@echo");
  await withCode.waitFor();
  assert.deepEqual(await withCode.getByRole("listitem").allTextContents(), ["Scout: waiting"]);
});

await check("with the keyboard alone, a person opens a room and adds Critic", async (dana) => {
  const { keyboard } = dana.page;
  await dana.open();
  await dana.tabTo(dana.button("New room"));
  await keyboard.type("\nReview\n");
  await dana.heading("Only you are here").waitFor();
  await dana.heading("Review").waitFor();
  await dana.tabTo(dana.button("Add someone"));
  await keyboard.press("Enter");
  await dana.tabTo(dana.button("Add Critic"));
  await keyboard.press("Enter");
  await dana.page.getByText("Critic is in the room now.").waitFor();
  await keyboard.press("Escape");
  await dana.button("Stop Critic").waitFor();
  await dana.tabTo(dana.box);
  await keyboard.type("@");
  await keyboard.press("Tab");
  await keyboard.type("A plan\n");
  await dana.message('@Dana I have read "A plan". It could be shorter.').waitFor();
});

await check("work, events and delivery show as they happen", async (dana) => {
  await dana.open();
  const id = await sandbox.say(DANA, "lobby", "dana/scout", "Look");
  const delivery = (text: string) => dana.message("@Scout Look").getByText(text).waitFor();
  await delivery("Scout: waiting");
  await sandbox.post(SCOUT, `chats/lobby/messages/${id}/processing`);
  await delivery("Scout: processing");

  const activity = { kind: "tool_call", name: "search" };
  await sandbox.post(SCOUT, "chats/lobby/activity", { working: true, activity });
  const working = dana.page.getByRole("status").filter({ hasText: "Scout is calling search" });
  await working.waitFor();
  await sandbox.post(SCOUT, "chats/lobby/activity", { working: false });
  await working.waitFor({ state: "hidden" });

  const call = JSON.stringify({ name: "search", args: { query: "tides" }, tool_call_id: "c1" });
  await sandbox.event(SCOUT, "lobby", "tool_call", call);
  const summary = dana.transcript.locator("summary", { hasText: /Scout\s*called\s*search/ });
  await summary.waitFor();
  assert.equal(await dana.transcript.getByText(call).isVisible(), false);
  await summary.press("Enter");
  await dana.transcript.getByText(call).waitFor();

  await sandbox.post(SCOUT, `chats/lobby/messages/${id}/failed`, { error: "no tide table" });
  await delivery("Scout: failed (no tide table)");
});

await check("a stopped agent is silent until it is resumed", async (dana) => {
  await dana.open();
  await dana.button("Stop Echo").click();
  await dana.button("Resume Echo").waitFor();
  await dana.page.reload();
  await dana.button("Stop Scout").waitFor();
  await dana.send("@echo one");
  await dana.button("Resume Echo").waitFor();
  await dana.message("@Echo one").getByText("Echo: waiting").waitFor();
  await dana.button("Resume Echo").click();
  await dana.button("Stop Echo").waitFor();
  await dana.send("@echo two");
  await dana.message("@Dana You said: two").waitFor();
});

await check("a refusal is in plain words, and each room keeps its draft", async (dana) => {
  await dana.open();
  await dana.box.fill("Anyone there?");
  await dana.box.press("Enter");
  await dana.alert("A message must mention someone in this room.").waitFor();

  await sandbox.post(SCOUT, "chats", { chat: { title: "Notes" } });
  await dana.room("Notes").click();
  await dana.page.getByText("You see this room because your agent is in it.").waitFor();
  assert.equal(await dana.box.inputValue(), "");
  await dana.page.goBack();
  await dana.heading("Lobby").waitFor();
  assert.equal(await dana.box.inputValue(), "Anyone there?");

  const title = dana.page.getByRole("textbox", { name: "Title" });
  await dana.button("New room").click();
  await title.fill("x".repeat(121));
  await title.press("Enter");
  await dana.alert("The title should be at most 120 characters.").waitFor();
  assert.equal(await title.inputValue(), "x".repeat(121));
  await dana.button("Cancel").click();

  await dana.page.getByLabel("Acting as").selectOption("bo");
  await dana.heading("No rooms yet").waitFor();
});

await check(
  "at a phone's width, each pane is within reach and nothing overflows",
  async (dana) => {
    await dana.open();
    await dana.send(`@echo ${"long".repeat(60)}`);
    await dana.transcript.getByText("You said").waitFor();
    for (const area of [dana.page.locator("html"), dana.transcript]) {
      assert.ok((await area.evaluate((element) => element.scrollWidth)) <= 360);
    }
    await dana.button("Show the people").tap();
    await dana.button("Stop Echo").waitFor();
    await dana.button("Back to the room").tap();
    await dana.button("Show the rooms").tap();
    await dana.box.waitFor({ state: "hidden" });
    await dana.room("Lobby").tap();
    await dana.box.waitFor();
  },
  { viewport: { width: 360, height: 700 }, isMobile: true, hasTouch: true },
);
