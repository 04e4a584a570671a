// The message box: drafts, mentions and commands.

import assert from "node:assert/strict";
import { sandbox } from "./browser.ts";
import { ECHO, SCOUT } from "./sandbox.ts";
import { check, until } from "./visitor.ts";

await check("a refusal is in plain words, and each room keeps its draft", async (dana) => {
  await dana.open();
  await dana.box.fill("Anyone there?");
  await dana.box.press("Enter");
  await dana.alert("A message must mention someone in this room.").waitFor();

  await sandbox.post(SCOUT, "chats", { chat: { title: "Notes" } });
  await dana.room("Notes").click();
  await dana.page.getByText("You see this room because your agent is in it.").waitFor();
  await dana.untilDraft("");
  await dana.page.evaluate(() => history.back());
  await dana.heading("Lobby").waitFor();
  await dana.untilDraft("Anyone there?");

  const title = dana.page.getByRole("textbox", { name: "Title" });
  await dana.button("New room").click();
  await title.fill("x".repeat(121));
  await title.press("Enter");
  await dana.alert("The title should be at most 120 characters.").waitFor();
  assert.equal(await title.inputValue(), "x".repeat(121));
});

await check("each user has their own draft in a room, and a reload keeps it", async (person) => {
  await sandbox.bringBoToTheLobby();
  const actAs = async (handle: string) => {
    await person.page.getByLabel("Acting as").selectOption(handle);
    await person.page.locator("#people li", { hasText: `you@${handle}` }).waitFor();
  };
  await person.open();
  await person.box.fill("From Dana");
  await actAs("bo");
  await person.untilDraft("");
  await person.box.fill("From Bo");
  await person.page.reload();
  await person.untilDraft("From Bo");
  await actAs("dana");
  await person.untilDraft("From Dana");
});

await check("a handle in code is sent as written, and wakes nobody", async (dana) => {
  const texts = [
    "Run `@echo off` from example.com/@echo",
    "```bat\n@echo off\n```",
    "Look:\n````\n```\n@echo off\n```\n````",
    "Look: ```\n@echo off\n```",
    "Look:\n~~~\n@echo off",
    "Look:\n\n    @echo off",
  ];
  await dana.open();
  for (const text of texts) await dana.send(`@scout ${text}`);
  const stored = await sandbox.stored("lobby");
  assert.deepEqual(
    stored.map((content) => content.replace(/^\S+ /, "")),
    texts,
  );
});

await check("a mention counts after stray backticks, and after a block of code", async (dana) => {
  await dana.open();
  await dana.send("@scout how do I type ``` here? Ask @echo too");
  await dana.send("@scout Look: ```sh\nls\n```\nAsk @echo too");
  await until(async () => {
    assert.equal(await dana.transcript.getByText("Echo: processed").count(), 2);
  });
});

await check("mentioning someone who is no contact leads to Contacts", async (dana) => {
  await dana.open();
  await dana.box.fill("@bo hello");
  await dana.box.press("Enter");
  await dana.alert("Bo is not among your contacts").waitFor();
  assert.equal(await dana.button("Add them").count(), 0);
  await dana.button("Open Contacts").click();
  await dana.button("Send a request").press("Enter");
  await dana.page.getByText("Has not answered yet").waitFor();
});

await check("mentioning someone outside the room brings a warning first", async (dana) => {
  await dana.open();
  await dana.box.fill("@scout Ask @critic and @bo about @types/node");
  await dana.box.press("Enter");
  await dana.alert("Critic and Bo are not in this room").waitFor();
  assert.deepEqual(await sandbox.stored("lobby"), []);
  await dana.button("Send anyway").click();
  await dana.message("@Scout Ask @critic and @bo about @types/node").waitFor();

  await dana.box.fill("@critic Hello");
  await dana.box.press("Enter");
  await dana.button("Add them").click();
  await dana.button("Add Critic").press("Enter");
  await dana.page.getByText("Critic is in the room now.").waitFor();
  await dana.button("Done").press("Enter");
  await dana.button("Stop Critic").waitFor();
  await dana.box.press("Enter");
  await dana.delivery("@Critic Hello", "Critic: processed");
});

await check("a slash suggests the host's commands", async (dana) => {
  await sandbox.connect(SCOUT);
  await dana.open();
  await dana.box.pressSequentially("/");
  const offered = await dana.page.getByRole("listbox").locator(".name").allTextContents();
  assert.deepEqual([...new Set(offered)], ["/status", "/stop", "/retry", "/new", "/set", "/help"]);
  await dana.box.pressSequentially("re\n");
  await dana.untilDraft("@dana/scout /retry ");
  await dana.box.fill("");
  await dana.box.pressSequentially("@dana/scout /status\n");
  await dana.message("@Scout /status").waitFor();
});

await check("a bare command is offered for each agent, and first for a busy one", async (dana) => {
  await sandbox.connect(SCOUT);
  await dana.open();
  await dana.box.fill("/stop");
  const offered = await dana.page.getByRole("listbox").locator(".note").allTextContents();
  assert.deepEqual(
    offered.map((note) => note.split(" ")[0]),
    ["Scout", "Echo"],
  );

  await dana.box.fill("");
  await sandbox.say(ECHO, "lobby", "dana", "[band-mcp] May I do this?");
  await dana.button("Yes").waitFor();
  await dana.box.pressSequentially("/stop\n");
  await dana.untilDraft("@dana/echo /stop ");
});
