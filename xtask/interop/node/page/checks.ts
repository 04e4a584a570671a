// Runs every check of the page, one after another.

import { finish } from "./browser.ts";

await import("./talking.ts");
await import("./writing.ts");
await import("./moving.ts");
await import("./content.ts");
await import("./sharing.ts");
await import("./hosts.ts");
await import("./coding-agent.ts");
await import("./recovery.ts");
await import("./scale.ts");
await finish();
