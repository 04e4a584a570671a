import { createRequire } from "node:module";
import { ServerError } from "./error.js";

/** The path of the binary, which is in this platform's own package. */
export function findBinary(): string {
  const isWindows = process.platform === "win32";
  // npm's filter for spam often refuses a new name that holds "win32".
  const platformPackage = `band-mcp-rs-${isWindows ? "windows" : process.platform}-${process.arch}`;
  const file = isWindows ? "band-mcp.exe" : "band-mcp";
  try {
    return createRequire(ownLocation()).resolve(`${platformPackage}/${file}`);
  } catch (cause) {
    throw new ServerError(
      `${platformPackage}, which holds the binary, is missing: optional dependencies were left ` +
        "out, a bundle runs without its node_modules, or there is no build for this platform. " +
        "BAND_EMBED_BINARY names your own",
      { cause },
    );
  }
}

/** Where this package is installed, even if its code was bundled: pnpm shows the binary only there. */
function ownLocation(): string {
  // A bundle in CommonJS has no `import.meta`.
  const thisFile = import.meta.url ?? __filename;
  try {
    return createRequire(thisFile).resolve("band-mcp-rs/package.json");
  } catch {
    // A bundle needs only the binary's package beside it.
    return thisFile;
  }
}
