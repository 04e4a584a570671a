import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { buildSync } from "esbuild";
import { install } from "./install.js";

const APP = `
  import { LocalServer } from "band-mcp-rs";
  new LocalServer().start().then((server) => {
    console.log(server.endpoint.url);
    return server.close();
  });`;

/** Bundles the app, and returns a function that runs it. */
function bundle(project, format) {
  const outfile = join(project, "build", format === "cjs" ? "app.cjs" : "app.mjs");
  const stdin = { contents: APP, resolveDir: project };
  const { warnings } = buildSync({ stdin, outfile, format, bundle: true, platform: "node" });
  assert.deepEqual(warnings, []);
  return () => spawnSync(process.execPath, [outfile], { env: {}, encoding: "utf8" });
}

function assertServes({ stdout, stderr }) {
  assert.match(stdout, /^http:\/\/127\.0\.0\.1:\d+\/mcp$/m, stderr);
}

for (const format of ["cjs", "esm"]) {
  test(`a bundle in ${format} needs only the binary's package`, (t) => {
    const { project, own, platform } = install(t);
    const run = bundle(project, format);
    assertServes(run());
    rmSync(own, { recursive: true });
    assertServes(run());
    rmSync(platform, { recursive: true });
    assert.match(run().stderr, /a bundle runs without its node_modules/);
  });

  test(`a bundle in ${format} finds a binary that only this package can see`, (t) => {
    const { project } = install(t, { isolated: true });
    assertServes(bundle(project, format)());
  });
}
