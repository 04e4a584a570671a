// The page comes back by itself after a restart or a fault, and loses no typed text.

import assert from "node:assert/strict";
import { join } from "node:path";
import { sandbox } from "./browser.ts";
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
  await person.box.press("Enter");
  await person.message("@Mira Tested: elsewhere").waitFor();
});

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
