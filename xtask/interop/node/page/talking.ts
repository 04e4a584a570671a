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
  assert.deepEqual(await asked.getByRole("listitem").allTextContents(), [
    "Scout: waiting (it is offline)",
  ]);
});

await check("with the keyboard alone, a person opens a room and adds Critic", async (dana) => {
  const { keyboard } = dana.page;
  await dana.open();
  await dana.tabTo(dana.button("New room"), "Shift+Tab");
  await keyboard.type("\nReview\n");
  await dana.heading("Only you are here").waitFor();
  await dana.heading("Review").waitFor();
  await dana.untilFocus(dana.box);
  await dana.tabTo(dana.button("Add someone"), "Shift+Tab");
  await keyboard.press("Enter");
  await dana.untilFocus(dana.button("Add Scout"));
  await dana.tabTo(dana.button("Add Critic"));
  await keyboard.press("Enter");
  await dana.page.getByText("Critic is in the room now.").waitFor();
  await keyboard.press("Escape");
  await dana.button("Stop Critic").waitFor();
  await dana.untilFocus(dana.box);
  await keyboard.type("@");
  await keyboard.press("Tab");
  await keyboard.type("A plan\n");
  await dana.message('@Dana I have read "A plan". It could be shorter.').waitFor();
});

await check("work, events and delivery show as they happen", async (dana) => {
  await sandbox.connect(SCOUT);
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

await check("a stopped agent says so, and answers once it is resumed", async (dana) => {
  await dana.open();
  await dana.button("Stop Echo").click();
  await dana.button("Resume Echo").waitFor();
  await dana.page.reload();
  await dana.button("Stop Scout").waitFor();
  await dana.send("@echo one");
  await dana.delivery("@Echo one", "Echo: stopped (resume it to go on)");
  await dana.button("Resume Echo").press("Enter");
  await dana.message("@Dana You said: one").waitFor();
});

await check("a double click neither resumes an agent nor adds someone twice", async (dana) => {
  const writes: string[] = [];
  dana.page.on("request", (request) => {
    const { pathname } = new URL(request.url());
    const isWrite = request.method() === "POST" && pathname.startsWith("/api/");
    if (isWrite) writes.push(pathname.replace(/.*\//, ""));
  });
  await dana.open();
  await dana.doubleClick(dana.button("Stop Echo"), dana.button("Resume Echo"));
  await dana.button("Add people").click();
  await dana.button("Add Critic").dblclick();
  await dana.page.getByText("Critic is in the room now.").waitFor();
  await dana.page.keyboard.press("Escape");
  await dana.send("@critic Hello");
  await dana.delivery("@Critic Hello", "Critic: processed");
  assert.deepEqual(writes, ["stop", "participants", "messages"]);
});

await check("Bo becomes Dana's contact, writes to her, and is offered no Stop", async (person) => {
  await person.page.goto(`${sandbox.url}/?as=Bo`);
  await person.button("Find a contact").click();
  await person.page.getByLabel("Handle").fill("dana");
  await person.button("Send a request").click();
  await person.page.getByText("Has not answered yet").waitFor();
  await person.button("Done").click();

  await person.page.getByLabel("Acting as").selectOption("dana");
  await person.button("Contacts 1 waiting").click();
  await person.button("Accept Bo").click();
  await person.page.getByText("@bo is your contact").waitFor();
  await person.button("Done").click();
  await person.button("Add people").click();
  await person.button("Add Bo").click();
  await person.page.getByText("Bo is in the room now.").waitFor();
  await person.button("Stop Echo").waitFor({ state: "attached" });

  await person.open("?as=bo");
  await person.send("@dana Thank you");
  await person.message("@Dana Thank you").getByText("Bo", { exact: true }).waitFor();
  assert.equal(await person.page.getByRole("button", { name: "Stop" }).count(), 0);
});
