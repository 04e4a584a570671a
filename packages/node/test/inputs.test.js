/** The kinds of schema that authors give to the official SDK. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { tool } from "band-mcp-rs";
import { z } from "zod";
import * as mini from "zod/mini";
import { z as oldZod } from "zod/v3";
import { define, inLobby } from "./support.js";

const tree = z.object({
  get branches() {
    return z.array(tree).optional();
  },
});
const pet = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("cat") }),
  z.object({ kind: z.literal("dog"), tricks: z.int() }),
]);
const day = new Date("2030-01-02");

test("an argument arrives in its type", async (t) => {
  for (const [schema, sent, expected] of [
    [z.coerce.date(), "2030-01-02", day],
    [z.coerce.date().min(new Date(0)).describe("When").optional(), day.toISOString(), day],
    [z.coerce.date().default(day), undefined, day],
    [z.coerce.date().nullable(), null, null],
    [z.array(z.object({ at: z.coerce.date() })), [{ at: "2030-01-02" }], [{ at: day }]],
    [z.coerce.bigint(), "18446744073709551616", 2n ** 64n],
    [z.coerce.bigint().positive(), 7, 7n],
    [z.coerce.number(), "1.5", 1.5],
    [z.iso.date().transform((text) => new Date(text)), "2030-01-02", day],
    [z.preprocess((text) => text.trim(), z.email()), " a@example.com", "a@example.com"],
    [z.string().refine(async (text) => text !== ""), "a", "a"],
    [z.email().catch(() => "none"), "a", "none"],
    [z.enum(["open", "done"]), "Done", "done"],
    [z.union([z.number(), z.string()]), "7", "7"],
    [z.tuple([z.number(), z.string()]), [1, "a"], [1, "a"]],
    [z.record(z.string(), z.number()), { a: 1 }, { a: 1 }],
    [z.unknown(), { a: [null] }, { a: [null] }],
    [pet, { kind: "dog", tricks: "2" }, { kind: "dog", tricks: 2 }],
    [tree, { branches: [{ branches: [{}] }] }, { branches: [{ branches: [{}] }] }],
  ]) {
    let received;
    const run = ({ value }) => {
      received = value;
    };
    const take = define("take", run, { input: z.object({ value: schema }) });
    const client = await inLobby(t, { tools: [take] });
    assert.equal(await client.call("take", { value: sent }), "Done.");
    assert.deepEqual(received, expected);
  }
});

test("a date is listed as text, and other text is refused", async (t) => {
  const input = z.object({ due: z.coerce.date().describe("When") });
  const client = await inLobby(t, { tools: [define("plan", () => {}, { input })] });
  const [{ inputSchema }] = (await client.listTools()).tools;
  const due = { type: "string", format: "date-time", description: "When" };
  assert.deepEqual(inputSchema.properties, { due });
  assert.match(await client.call("plan", { due: "soon" }), /^!`due`: Invalid/);
  assert.match(await client.call("plan", { due: null }), /^!`due` is required/);
});

test("the whole input may be a union of objects", async (t) => {
  const client = await inLobby(t, { tools: [define("adopt", (sent) => sent, { input: pet })] });
  assert.equal(await client.call("adopt", { kind: "cat" }), '{"kind":"cat"}');
});

test("what a model cannot send is refused at once, with the reason", () => {
  const holding = (schema) => z.object({ trip: z.object({ value: schema }) });
  for (const [input, reason] of [
    [holding(z.date()), /^it: .*`trip.value` as a date; use z.coerce.date\(\)/],
    [holding(z.bigint().optional()), /`trip.value` as a bigint; use z.coerce.bigint\(\)/],
    [holding(z.literal(1n)), /BigInt/],
    [holding(z.set(z.string())), /`trip.value` as a set/],
    [holding(z.map(z.string(), z.string())), /as a map/],
    [holding(z.file()), /as a file/],
    [holding(z.instanceof(URL)), /as a custom/],
    [z.array(z.string()), /must be z.object/],
    [{ text: z.string() }, /must be z.object/],
    [oldZod.object({}), /Zod 4\.2/],
    [mini.object({}), /not zod\/mini/],
  ]) {
    assert.throws(() => define("it", () => {}, { input }), { name: "TypeError", message: reason });
  }
  assert.throws(() => define("it", () => {}, { inputSchema: pet }), /as `input`/);
  assert.throws(() => tool({ name: "it", handler() {} }), /as `run`/);
});
