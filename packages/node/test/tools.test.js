import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import { LocalServer, Sandbox } from "band-mcp-rs";
import { z } from "zod";
import { connect, deferred, define, hanging, inLobby, serve } from "./support.js";

const input = z.object({ text: z.string().min(1), stars: z.number().int().default(1) });
const note = define("note", (sent, { room }) => ({ room, ...sent }), { input });

for (const transport of ["http", "sse"]) {
  test(`Band's tools and a Zod tool work on ${transport}`, async (t) => {
    const band = await new Sandbox().start();
    t.after(() => band.close());
    const keys = { agentKey: band.agentKey, baseUrl: band.url };
    const options = { ...keys, groups: ["inbox"], deny: ["band_reply"], tools: [note] };
    const client = await inLobby(t, options, transport);

    const { tools } = await client.listTools();
    assert.deepEqual(tools.at(-1).inputSchema.required, ["text"]);
    assert.ok(!tools.some(({ name }) => name === "band_reply"));
    const answer = await client.call("band_ask", { content: "Hello", mentions: ["echo"] });
    assert.match(answer, /You said: Hello/);
    const noted = await client.call("note", { text: "a", stars: "3" });
    assert.deepEqual(JSON.parse(noted), { room: "lobby", text: "a", stars: 3 });
    assert.match(await client.call("note", { text: "" }), /^!`text`: Too small/);
  });
}

test("a JSON Schema is listed and checked", async (t) => {
  const input = { type: "object", properties: { n: { type: "integer" } }, required: ["n"] };
  const client = await inLobby(t, { tools: [define("twice", async ({ n }) => 2 * n, { input })] });
  assert.equal(await client.call("twice", { n: "21" }), "42");
  assert.match(await client.call("twice"), /^!.*`n`/);
});

test("whatever a tool returns or throws is an answer", async (t) => {
  const cases = [
    [() => {}, /^Done\.$/],
    [() => "half \ud800", /^half \ufffd$/],
    [() => JSON.parse("{"), /^!.*JSON/],
    [() => Promise.reject(new RangeError()), /^!RangeError$/],
    [() => Promise.reject(Object.create(null)), /^!The tool failed/],
  ];
  const client = await inLobby(t, { tools: cases.map(([run], n) => define(`t${n}`, run)) });
  for (const [n, [, expected]] of cases.entries())
    assert.match(await client.call(`t${n}`), expected);
});

test("large and foreign text passes both ways, in many calls at once", async (t) => {
  const client = await inLobby(t, { tools: [define("echo", ({ text }) => text, { input })] });
  const texts = [1, 2, 3, 4].map((n) => `${n}é\u2028\r\n🦀`.repeat(n * 50_000));
  const echoed = await Promise.all(texts.map((text) => client.call("echo", { text })));
  assert.ok(echoed.every((text, n) => text === texts[n]));
});

test("a client's cancellation aborts the tool", async (t) => {
  const { hang, began, aborted } = hanging();
  const [client, cancel] = [await inLobby(t, { tools: [hang] }, "sse"), new AbortController()];
  const refused = assert.rejects(client.call("hang", {}, cancel.signal));
  await began;
  cancel.abort();
  await refused;
  assert.equal((await aborted).name, "AbortError");
});

test("the deadline aborts the tool", async (t) => {
  const { hang, aborted } = hanging();
  const client = await inLobby(t, { tools: [hang], timeoutSeconds: 1 });
  assert.match(await client.call("hang"), /^!The call did not finish within 1 s/);
  await aborted;
});

test("each room has its own token, until it is closed", async (t) => {
  const server = await serve(t, { tools: [note] });
  const [one, other] = [await server.openRoom("one"), await server.openRoom("other")];
  assert.deepEqual(one.config("claude").mcpServers.band.headers, one.headers);
  assert.throws(() => one.config("cloud"), /choose from claude/);
  assert.ok(!`${inspect([one, server])}${JSON.stringify(one)}`.includes(one.token));
  await assert.rejects(connect(t, { url: other.url, headers: one.headers }), { code: 401 });

  const shared = await connect(t, server.endpoint);
  assert.match(await shared.call("note", { text: "a", chat_id: "third" }), /"room":"third"/);
  assert.deepEqual([await server.closeRoom("one"), await server.closeRoom("one")], [true, false]);
  await assert.rejects(connect(t, one), { code: 401 });
});

test("activity is told, also to a listener that throws", async (t) => {
  const [seen, both] = [[], deferred()];
  const onActivity = async ({ room, block }) => {
    if (seen.push(`${room} ${block.type}`) === 2) both.resolve();
    throw new Error("careless");
  };
  await (await inLobby(t, { tools: [note], onActivity })).call("note", { text: "a" });
  await both.promise;
  assert.deepEqual(seen, ["lobby mcp_tool_use", "lobby mcp_tool_result"]);
});

test("mistakes are named", async (t) => {
  assert.throws(() => new LocalServer({ tools: [{ name: "bare" }] }), /bare is not a tool/);
  await assert.rejects(serve(t, { tools: [note, note] }), { name: "ServerError", message: /two/ });
  for (const option of ["denny", "base_url", "agent_key", "tokens_in_urls", "ports"]) {
    const refusal = { name: "TypeError", message: new RegExp(`no option \`${option}\``) };
    assert.throws(() => new LocalServer({ [option]: "x" }), refusal);
    assert.throws(() => new Sandbox({ [option]: "x" }), refusal);
  }
  await assert.rejects(new Sandbox({ world: "missing.toml" }).start(), /missing\.toml/);
});
