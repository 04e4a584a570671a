// Files: a person gives them to an agent, and opens those that others have shared.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { sandbox } from "./browser.ts";
import { SCOUT } from "./sandbox.ts";
import { check, until, type Visitor } from "./visitor.ts";

const SVG = `<svg xmlns="http://www.w3.org/2000/svg"><script>localStorage.ran = 1</script></svg>`;

async function share(name: string, body: string | Buffer<ArrayBuffer>): Promise<void> {
  const file = await sandbox.upload(SCOUT, "lobby", name, body);
  await sandbox.say(SCOUT, "lobby", "dana", "A file", [file]);
}

/** A driver has neither a desktop to drag from, nor a clipboard that holds files. */
function bringFile(dana: Visitor, way: "paste" | "drop", name: string): Promise<void> {
  return dana.box.evaluate(
    (box, { way, name }) => {
      const data = new DataTransfer();
      data.items.add(new File([`By ${way}`], name));
      const event = new Event(way, { bubbles: true, cancelable: true });
      box.dispatchEvent(Object.assign(event, { clipboardData: data, dataTransfer: data }));
    },
    { way, name },
  );
}

await check("an agent gets the files that a person attaches, pastes and drops", async (dana) => {
  await dana.open();
  const chosen = { name: "résumé 100%.txt", mimeType: "text/plain", buffer: Buffer.from("Chosen") };
  await dana.page.locator("input[type=file]").setInputFiles(chosen);
  await bringFile(dana, "paste", "image.png");
  await bringFile(dana, "drop", "wrong.txt");
  await bringFile(dana, "drop", "build.log");
  await dana.button("Remove wrong.txt").click();
  await dana.box.press("Enter");
  await dana.alert("choose who should get the file").waitFor();
  await dana.send("@scout Read these");
  await dana.message("@Scout Read these").getByRole("link", { name: chosen.name }).waitFor();
  assert.equal(await dana.button("Remove build.log").count(), 0);

  const asScout = (path: string) =>
    fetch(`${sandbox.url}/api/v1/agent/chats/lobby/${path}`, {
      headers: { "X-API-Key": SCOUT, Connection: "close" },
    });
  const received = [];
  const { data: message } = await (await asScout("messages/next")).json();
  for (const { id, name } of message.attachments) {
    received.push([name, await (await asScout(`files/${id}`)).text()]);
  }
  assert.deepEqual(received, [
    ["r%C3%A9sum%C3%A9 100%25.txt", "Chosen"],
    ["image.png", "By paste"],
    ["build.log", "By drop"],
  ]);
});

await check("a shared text opens under its own name, and a shared image shows", async (dana) => {
  await dana.open();
  await share("r%C3%A9sum%C3%A9.txt", "Tide at 6 < 7");
  const opened = dana.page.context().waitForEvent("page");
  await dana.transcript.getByRole("link", { name: "résumé.txt" }).click();
  await (await opened).getByText("Tide at 6 < 7").waitFor();

  const png = await dana.page.evaluate(() => {
    const canvas = Object.assign(document.createElement("canvas"), { width: 40, height: 30 });
    return canvas.toDataURL().replace(/.*,/, "");
  });
  await share("corner.png", Buffer.from(png, "base64"));
  const image = dana.transcript.getByRole("link", { name: "corner.png" }).locator("img");
  await until(async () => {
    assert.equal(await image.evaluate((img: HTMLImageElement) => img.naturalWidth), 40);
  });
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
