// Stages a conversation, and saves a picture of the page to the path in the script's argument.

import { join } from "node:path";
import { finish, newPage, sandbox, scriptArgument } from "./browser.ts";
import { DANA, SCOUT } from "./sandbox.ts";
import { Visitor } from "./visitor.ts";

const ROOM = "release";
const ANSWER = `**One change breaks old scripts.** The rest of 2.0 is safe to upgrade to.

| Change | Breaks |
| --- | --- |
| Resumable uploads | Nothing |
| \`--token\` is now \`--key\` | Scripts that pass the flag |

\`\`\`sh
sed -i 's/--token/--key/' deploy.sh
\`\`\``;
const QUESTION =
  "[band-mcp] May I do this?\n```\ngit tag v2.0.0\n```\nMention me with yes, no or always.";

await sandbox.start(join(import.meta.dirname, "screenshot-world.toml"));
await sandbox.connect(SCOUT);
const page = await newPage({ viewport: { width: 1120, height: 850 }, deviceScaleFactor: 2 });
await new Visitor(page).open();

const mark = (id: string, state: string) =>
  sandbox.post(SCOUT, `chats/${ROOM}/messages/${id}/${state}`);
const first = await sandbox.say(DANA, ROOM, "dana/scout", "What will 2.0 break?");
await mark(first, "processing");
await sandbox.event(SCOUT, ROOM, "tool_call", { name: "git_log", args: { since: "v1.9.0" } });
await sandbox.say(SCOUT, ROOM, "dana", ANSWER);
await mark(first, "processed");
await mark(await sandbox.say(DANA, ROOM, "dana/scout", "Good. Tag the release."), "processing");
await sandbox.say(SCOUT, ROOM, "dana", QUESTION);
await sandbox.say(SCOUT, "flaky", "dana", "I have found the race.");

await page.getByRole("button", { name: "Yes" }).waitFor();
await page.getByRole("link", { name: "1 new mention" }).waitFor();
await page.screenshot({ path: scriptArgument, type: "webp", quality: 80, animations: "disabled" });
await finish();
