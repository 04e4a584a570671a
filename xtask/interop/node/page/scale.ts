// Long rooms, floods and long messages. What is asserted is how much is fetched and drawn, not a time.

import assert from "node:assert/strict";
import { join } from "node:path";
import { sandbox } from "./browser.ts";
import { SCOUT } from "./sandbox.ts";
import { check, until, type Visitor } from "./visitor.ts";

/** The numbers of the first and last notes on the page, between which none may be missing. */
async function notes(dana: Visitor): Promise<[number, number]> {
  const texts = await dana.page.locator(".text").allTextContents();
  const numbers = texts.map((text) => Number(text.split(" ").at(-1)));
  const first = numbers[0] ?? 0;
  assert.deepEqual(
    numbers,
    numbers.map((_, index) => first + index),
  );
  return [first, first + numbers.length - 1];
}

function untilNotes(dana: Visitor, first: number, last: number): Promise<void> {
  return until(async () => assert.deepEqual(await notes(dana), [first, last]));
}

function note(dana: Visitor, n: number) {
  return dana.page.locator(".text", { hasText: new RegExp(` ${n}$`) });
}

/** Scrolls to an end, and returns where note `n` is before anything more can have loaded. */
function scrollToEnd(dana: Visitor, end: "top" | "bottom", n: number): Promise<number> {
  return note(dana, n).evaluate((element, end) => {
    element.closest("[role=log]")?.scrollTo(0, end === "top" ? 0 : 1e9);
    return element.getBoundingClientRect().top;
  }, end);
}

async function assertStill(dana: Visitor, n: number, top: number): Promise<void> {
  const now = await note(dana, n).evaluate((element) => element.getBoundingClientRect().top);
  assert.ok(Math.abs(now - top) <= 1, `note ${n} moved from ${top} to ${now}`);
}

await check("10,000 messages open with one read, and more load in place", async (dana) => {
  await sandbox.flood(1, 10_000);
  let reads = 0;
  dana.page.on("request", (request) => {
    if (request.url().includes("/messages?")) reads++;
  });
  await dana.open();
  await untilNotes(dana, 9901, 10_000);
  assert.equal(reads, 1);

  for (const first of [9901, 9801, 9701]) {
    const top = await scrollToEnd(dana, "top", first);
    await untilNotes(dana, first - 100, Math.min(first + 199, 10_000));
    await assertStill(dana, first, top);
  }
  const top = await scrollToEnd(dana, "bottom", 9900);
  await untilNotes(dana, 9701, 10_000);
  await assertStill(dana, 9900, top);
});

await check(
  "after a dropped socket it catches up, and keeps the reader's place",
  async (dana) => {
    await sandbox.flood(1, 60);
    await dana.open();
    await untilNotes(dana, 1, 60);
    const top = await scrollToEnd(dana, "top", 1);
    await sandbox.flood(61, 70);
    await untilNotes(dana, 1, 70);
    await assertStill(dana, 1, top);
  },
  { world: join(import.meta.dirname, "dropping-world.toml") },
);

await check("a flood neither grows the page, nor moves a reader, nor loses a key", async (dana) => {
  const typed = "Typed during a flood";
  await dana.open();
  await Promise.all([sandbox.flood(1, 1000), dana.box.pressSequentially(typed)]);
  await untilNotes(dana, 701, 1000);
  assert.equal(await dana.box.inputValue(), typed);
  assert.equal(await dana.button("Jump to the latest").count(), 0);

  const top = await note(dana, 900).evaluate((element) => {
    element.scrollIntoView();
    return element.getBoundingClientRect().top;
  });
  await sandbox.flood(1001, 1200);
  await dana.button("Load newer messages").waitFor();
  await assertStill(dana, 900, top);
  await dana.button("Jump to the latest").click();
  await untilNotes(dana, 1101, 1200);

  await sandbox.say(SCOUT, "lobby", "dana", `${"word ".repeat(20_000)}The end`);
  await dana.button("Show the whole message").waitFor();
  assert.equal(await dana.transcript.getByText("The end").count(), 0);
  await dana.button("Show the whole message").click();
  await dana.transcript.getByText("The end").waitFor();
});
