// Stages a conversation, and saves a picture of the page to the path in the third argument.

import { join } from "node:path";
import { finish, newPage, sandbox } from "./browser.ts";
import { DANA, SCOUT } from "./sandbox.ts";
import { Visitor } from "./visitor.ts";

const ROOM = "release";
const DRAFT =
  "# 2.0\n\n- Faster start\n- Resumable uploads\n- Breaking: `--token` is now `--key`\n";

await sandbox.start(join(import.meta.dirname, "screenshot-world.toml"));
// An agent is online while it has a socket.
const query = `vsn=2.0.0&api_key=${SCOUT}`;
const socket = new WebSocket(`${sandbox.url}/api/v1/socket/websocket?${query}`);

const say = sandbox.say.bind(sandbox);
const request = await say(DANA, ROOM, "dana/scout", "Draft the notes for 2.0, and get a review.");
await sandbox.post(SCOUT, `chats/${ROOM}/messages/${request}/processing`);
await sandbox.event(SCOUT, ROOM, "thought", "The commits since the last tag will tell me.");
await sandbox.event(SCOUT, ROOM, "tool_call", { name: "git_log", args: { since: "v1.9.0" } });
await sandbox.event(SCOUT, ROOM, "tool_result", { name: "git_log", output: "41 commits" });
const file = await sandbox.upload(SCOUT, ROOM, "notes-2.0.md", DRAFT);
await say(SCOUT, ROOM, "dana", "Here is the draft. One change breaks old scripts.", [file]);
await say(SCOUT, ROOM, "dana/critic", "Is the breaking change clear enough?");
await sandbox.post(SCOUT, `chats/${ROOM}/messages/${request}/processed`);

const page = await newPage({ viewport: { width: 1120, height: 500 }, deviceScaleFactor: 2 });
const dana = new Visitor(page);
await dana.open();
await page.getByText("Critic is working").waitFor();
await page.getByText("Scout: processed").waitFor();
await page.screenshot({ path: process.argv[4], type: "webp", quality: 80, animations: "disabled" });
socket.close();
await finish();
