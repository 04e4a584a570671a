// Finding one's way: the focus, the address, other rooms, and a phone's panes.

import assert from "node:assert/strict";
import { sandbox } from "./browser.ts";
import { SCOUT } from "./sandbox.ts";
import { check, until } from "./visitor.ts";

await check("the message box has the focus on load, and again after a dialog", async (dana) => {
  await dana.open();
  await dana.untilFocus(dana.box);
  await dana.button("Add people").click();
  await dana.untilFocus(dana.button("Add Critic"));
  await dana.page.keyboard.press("Escape");
  await dana.untilFocus(dana.box);
  await dana.button("New room").click();
  await dana.page.keyboard.press("Enter");
  await dana.heading("New chat").waitFor();
  await dana.untilFocus(dana.box);
});

await check(
  "the address names a user in any case, and a wrong name is pointed out",
  async (person) => {
    await person.page.goto(`${sandbox.url}/?as=Bo`);
    await person.heading("No rooms yet").waitFor();
    assert.equal(await person.page.getByLabel("Acting as").inputValue(), "bo");
    await person.open("?as=Bob");
    await person.page.getByText("no user “Bob”, so you are acting as Dana").waitFor();
  },
);

await check("a mention in another room marks that room and the tab's title", async (dana) => {
  const untilTitle = (title: string) =>
    until(async () => assert.equal(await dana.page.evaluate(() => document.title), title));
  await dana.open();
  await dana.button("New room").click();
  await dana.page.keyboard.type("Notes\n");
  await dana.heading("Notes").waitFor();
  await sandbox.say(SCOUT, "lobby", "dana/echo", "This is not for Dana");
  await sandbox.say(SCOUT, "lobby", "dana", "One");
  await sandbox.say(SCOUT, "lobby", "dana", "Two");
  await untilTitle("(2) Notes · Band sandbox");
  await dana.room("Lobby 2 new mentions").click();
  await sandbox.say(SCOUT, "lobby", "dana", "Three");
  await dana.message("@Dana Three").waitFor();
  await untilTitle("Lobby · Band sandbox");
  assert.equal(await dana.room("new mention").count(), 0);
});

await check(
  "at a phone's width nothing overflows, and Back leaves a pane but not the room",
  async (dana) => {
    await sandbox.post(SCOUT, "chats", { chat: { title: "Notes" } });
    await dana.open();
    await dana.send(`@echo ${"long".repeat(60)}\n\n| a |\n| - |\n| ${"wide".repeat(60)} |`);
    await dana.transcript.getByText("You said").waitFor();
    for (const area of [dana.page.locator("html"), dana.transcript]) {
      assert.ok((await area.evaluate((element) => element.scrollWidth)) <= 360);
    }
    await dana.button("Show the rooms").click();
    await dana.box.waitFor({ state: "hidden" });
    await dana.room("Notes").click();

    await dana.button("Show the people").click();
    await dana.button("Stop Scout").waitFor();
    await dana.page.evaluate(() => history.back());
    await dana.heading("Notes").waitFor();
    await dana.button("Show the people").press("Enter");
    await dana.button("Back to the room").click();
    await dana.heading("Notes").waitFor();
  },
  { viewport: { width: 360, height: 700 }, hasTouch: true },
);
