// What others write and share: files open, and nothing becomes markup.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { sandbox } from "./browser.ts";
import { DANA, SCOUT } from "./sandbox.ts";
import { check, until } from "./visitor.ts";

const MARKUP = "<img src=x onerror=document.title='ran'>";
const SVG = `<svg xmlns="http://www.w3.org/2000/svg"><script>localStorage.ran = 1</script></svg>`;

async function share(name: string, body: string | Buffer<ArrayBuffer>): Promise<void> {
  const file = await sandbox.upload(SCOUT, "lobby", name, body);
  await sandbox.say(SCOUT, "lobby", "dana", "A file", [file]);
}

await check("a shared text opens, and a shared image shows", async (dana) => {
  await dana.open();
  await share("notes.txt", "Tide at 6 < 7");
  const opened = dana.page.context().waitForEvent("page");
  await dana.transcript.getByRole("link", { name: "notes.txt" }).click();
  await (await opened).getByText("Tide at 6 < 7").waitFor();

  const png = await dana.page.screenshot({ clip: { x: 0, y: 0, width: 40, height: 30 } });
  await share("corner.png", Buffer.from(png));
  const image = dana.transcript.getByRole("link", { name: "corner.png" }).locator("img");
  await until(async () => {
    assert.equal(await image.evaluate((img: HTMLImageElement) => img.naturalWidth), 40);
  });
});

await check("markup in a message, an event, a title or a file name stays text", async (dana) => {
  await dana.open();
  await share(MARKUP, "Hello");
  await sandbox.event(SCOUT, "lobby", "tool_call", { name: MARKUP, args: MARKUP });
  await dana.send(`@echo ${MARKUP}`);
  await dana.message(`@Dana You said: ${MARKUP}`).waitFor();
  await dana.transcript.getByRole("link", { name: MARKUP }).waitFor();
  await dana.transcript.locator("summary", { hasText: MARKUP }).click();
  await dana.transcript.locator("pre", { hasText: MARKUP }).waitFor();
  assert.equal(await dana.page.locator("img").count(), 0);

  await sandbox.post(DANA, "chats", { chat: { title: MARKUP } });
  await dana.room(MARKUP).click();
  await dana.heading(MARKUP).waitFor();
  assert.equal(await dana.page.locator("img").count(), 0);
  assert.equal(await dana.page.title(), `${MARKUP} · Band sandbox`);
});

await check("a shared SVG only downloads, and runs no script", async (dana) => {
  await dana.open();
  await share("drawing.svg", SVG);
  await share("disguised.png", `${SVG}\n`);
  for (const name of ["drawing.svg", "disguised.png"]) {
    const started = dana.page.waitForEvent("download");
    await dana.transcript.getByRole("link", { name }).click();
    const download = await started;
    assert.equal(download.suggestedFilename(), name);
    assert.equal((await readFile(await download.path(), "utf8")).trim(), SVG);
  }
  assert.equal(await dana.page.evaluate(() => localStorage.ran), undefined);
});
