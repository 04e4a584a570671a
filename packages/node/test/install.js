import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import "./support.js";

/** A project that has both packages. With `isolated`, it sees only the first, as under pnpm. */
export function install(t, { isolated = false } = {}) {
  const project = mkdtempSync(join(tmpdir(), "band-"));
  t.after(() => rmSync(project, { recursive: true }));
  const modules = join(project, isolated ? "node_modules/.store/node_modules" : "node_modules");
  const own = join(modules, "band-mcp-rs");
  for (const part of ["dist", "package.json"]) {
    cpSync(new URL(`../${part}`, import.meta.url), join(own, part), { recursive: true });
  }
  if (isolated) symlinkSync(own, join(project, "node_modules/band-mcp-rs"));
  const os = process.platform.replace("win32", "windows");
  const platform = join(modules, `band-mcp-rs-${os}-${process.arch}`);
  mkdirSync(platform);
  symlinkSync(process.env.BAND_EMBED_BINARY, join(platform, "band-mcp"));
  return { project, own, platform };
}
