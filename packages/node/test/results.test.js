/** The kinds of result that authors return to the official SDK, and the values that JSON lacks. */

import assert from "node:assert/strict";
import { Readable } from "node:stream";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { deferred, define, inLobby } from "./support.js";

const caption = { type: "text", text: "A chart" };
const picture = { type: "image", data: "AAAA", mimeType: "image/png" };
const sound = { type: "audio", data: "AAAA", mimeType: "audio/wav" };
const link = { type: "resource_link", uri: "file:///a.txt", name: "a" };
const file = { type: "resource", resource: { uri: "file:///a.txt", text: "A" } };

async function resultOf(t, returned) {
  const client = await inLobby(t, { tools: [define("it", () => returned)] });
  return client.callTool({ name: "it" });
}

function* count() {
  yield* [1, 2];
}

async function* countLater() {
  yield* [1, 2];
}

test("data goes as JSON, and loses nothing", async (t) => {
  const asItIs = (data) => [data, data];
  for (const [returned, expected] of [
    [2n ** 64n, "18446744073709551616"],
    [{ ids: [-1n] }, { ids: ["-1"] }],
    [
      [NaN, Infinity, -Infinity, null],
      ["NaN", "Infinity", "-Infinity", null],
    ],
    [new Map([["a", new Set([1n])]]), { a: ["1"] }],
    [new Map([[{ x: 1 }, 2]]), [[{ x: 1 }, 2]]],
    [{ at: new Date(0) }, { at: "1970-01-01T00:00:00.000Z" }],
    [
      [new URL("file:///a"), /a+/],
      ["file:///a", "/a+/"],
    ],
    [
      { error: Object.assign(new RangeError("far"), { code: 7 }) },
      { error: { code: 7, name: "RangeError", message: "far" } },
    ],
    [count(), [1, 2]],
    [countLater(), [1, 2]],
    [Readable.from(["a", "b"]), ["a", "b"]],
    [{ sizes: new Uint8Array([1, 2]) }, { sizes: [1, 2] }],
    [{ keys: new Map([["a", 1]]).keys() }, { keys: ["a"] }],
    asItIs(false),
    asItIs({}),
    asItIs({ content: [] }),
    asItIs({ content: "Hi" }),
    asItIs({ content: [{ type: "row" }] }),
    asItIs({ id: 7, content: [caption] }),
  ]) {
    const { content } = await resultOf(t, returned);
    assert.deepEqual(JSON.parse(content[0].text), expected);
  }
});

test("a result in MCP's own form reaches the client as it is", async (t) => {
  const returned = {
    content: [{ ...caption, annotations: { audience: ["user"] } }, picture, sound, link, file],
    structuredContent: { points: 2 },
    isError: false,
    _meta: { "example.com/trace": "7" },
  };
  assert.deepEqual(await resultOf(t, returned), returned);
});

test("bytes and bare blocks reach the client as blocks", async (t) => {
  for (const [returned, expected] of [
    [picture, [picture]],
    [
      [caption, picture],
      [caption, picture],
    ],
    [{ content: [picture], resultType: "complete" }, [picture]],
    [Buffer.from("A chart"), [caption]],
    [Readable.from([Buffer.from("A ch"), Buffer.from("art")]), [caption]],
  ]) {
    assert.deepEqual((await resultOf(t, returned)).content, expected);
  }
  const { content } = await resultOf(t, new Uint8Array([255, 255, 255]));
  assert.equal(content[0].resource.blob, "////");
});

test("structured content reaches both the client and its model", async (t) => {
  const result = await resultOf(t, { content: [], structuredContent: { id: 1n } });
  assert.deepEqual(result.structuredContent, { id: "1" });
  assert.deepEqual(result.content, [{ type: "text", text: '{"id":"1"}' }]);
});

test("a failed result gives its reason", async (t) => {
  const loop = [];
  loop.push(loop);
  for (const [returned, reason] of [
    [{ content: [caption], isError: true }, /^A chart$/],
    [{ content: [{ type: "image", data: "AAAA" }] }, /^The tool ran, .* text in `mimeType`/],
    [{ content: [{ ...picture, data: Buffer.alloc(3) }] }, /^The tool ran, .* text in `data`/],
    [{ rows: Promise.resolve([]) }, /^The tool ran, .* `Promise` has no form/],
    [new Response("Hi"), /^The tool ran, .* `Response` has no form/],
    [count, /^The tool ran, .* a function has no form/],
    [loop, /^The tool ran, .* circular/],
  ]) {
    const { isError, content } = await resultOf(t, returned);
    assert.match(content[0].text, reason);
    assert.equal(isError, true);
  }
});

test("a generator without end stops at the deadline", async (t) => {
  const stopped = deferred();
  const endless = define("endless", async function* () {
    try {
      while (true) yield await setImmediate();
    } finally {
      stopped.resolve();
    }
  });
  const client = await inLobby(t, { tools: [endless], timeoutSeconds: 1 });
  assert.match(await client.call("endless"), /^!The call did not finish/);
  await stopped.promise;
});
