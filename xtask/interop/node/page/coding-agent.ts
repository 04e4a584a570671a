// A person works with a real coding agent under a real host. Only its model, `model.ts`, is scripted.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { scriptArgument } from "./browser.ts";
import { type Program, whileHosting } from "./real-host.ts";
import { check, type Visitor } from "./visitor.ts";

const agent: Program = JSON.parse(scriptArgument);

async function work(dana: Visitor): Promise<void> {
  await dana.open();
  await dana.send("@scout Explain the build");
  await dana.heading("The build").waitFor();
  await dana.transcript.getByRole("cell", { name: "link" }).waitFor();
  await dana.transcript.locator("pre", { hasText: "make all" }).waitFor();
  await dana.delivery("@Scout Explain the build", "Scout: processed");

  const file = join(agent.folder, "approved.txt");
  await dana.send(`@scout Create the file ${file}`);
  await dana.delivery(`@Scout Create the file ${file}`, "Scout: waiting for an approval");
  await dana.transcript.locator("pre", { hasText: "approved.txt" }).waitFor();
  assert.ok(!existsSync(file), "it wrote the file before the answer");
  await dana.send("@scout /STATUS");
  await dana.delivery("@Scout /STATUS", "Scout: processed");
  await dana.button("Yes").click();
  await dana.message("@Dana I have created it").waitFor();
  assert.ok(existsSync(file));
  assert.equal(await dana.button("Yes").count(), 0);

  await dana.send("@scout Do the impossible");
  await dana.delivery("@Scout Do the impossible", /^Scout: failed \(.+\)$/);
  await dana.transcript.locator("[data-notice=end]", { hasText: "It cannot be done" }).waitFor();
}

await check("a coding agent answers, asks for an approval, and fails", (dana) =>
  whileHosting(["--acp"], agent, () => work(dana)),
);
