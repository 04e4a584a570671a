// What others write: Markdown is shown as such, and nothing else becomes markup.

import assert from "node:assert/strict";
import { sandbox } from "./browser.ts";
import { hostileMessages } from "./hostile.ts";
import { DANA, SCOUT } from "./sandbox.ts";
import { check, until } from "./visitor.ts";

const MARKUP = "<img src=x onerror=document.title='ran'>";
const SEED = 7;
/** As many as the page shows at a time. */
const HOSTILE_MESSAGES = 300;
const CODE = Array.from(
  { length: 60 },
  (_, n) => `let ${"long_".repeat(n ? 1 : 60)}${n} = <T>;`,
).join("\n");
const ANSWER = `# Findings

| Test | Seconds |
| --- | ---: |
| parse | 3 |

1. Read [the guide](https://example.com/guide), or https://example.com/faq.
2. See ![the chart](https://example.com/chart.png).

\`\`\`rust
${CODE}
\`\`\``;

await check(
  "an answer shows its heading, table, links and code, which can be copied",
  async (dana) => {
    await dana.open();
    await sandbox.say(SCOUT, "lobby", "dana", ANSWER);
    await dana.heading("Findings").waitFor();
    await dana.transcript.getByRole("columnheader", { name: "Seconds" }).waitFor();
    const links = dana.transcript.getByRole("listitem").getByRole("link");
    assert.deepEqual(
      await links.evaluateAll((all) => all.map((link) => link.getAttribute("href"))),
      ["guide", "faq", "chart.png"].map((path) => `https://example.com/${path}`),
    );

    const overflows = (element: Element) => element.scrollWidth > element.clientWidth;
    assert.ok(await dana.transcript.locator("pre").evaluate(overflows));
    assert.ok(!(await dana.transcript.evaluate(overflows)));
    await dana.button("Copy").click();
    await dana.button("Copied").waitFor();
    await dana.box.press("ControlOrMeta+v");
    await dana.untilDraft(CODE);
  },
);

await check("long code shows its start, and can be copied only as a whole", async (dana) => {
  const code = "line\n".repeat(250);
  await dana.open();
  await sandbox.say(SCOUT, "lobby", "dana", `\`\`\`\n${code}\`\`\``);
  await dana.transcript.getByText("Only the start is shown").waitFor();
  assert.match((await dana.transcript.locator("pre").textContent()) ?? "", /^(line\n)+line…$/);
  assert.equal(await dana.button("Copy").count(), 0);
  await dana.button("Show the whole message").click();
  await dana.button("Copy").waitFor();
  assert.equal(await dana.transcript.locator("pre").textContent(), code.trim());
});

await check("no generated message adds a script, an event handler or an image", async (dana) => {
  const messages = hostileMessages(SEED, HOSTILE_MESSAGES);
  await dana.open();
  await sandbox.flood(0, messages.length - 1, (n) => messages[n] ?? "");
  const texts = dana.transcript.locator(".text");
  await until(async () => assert.equal(await texts.count(), messages.length));

  const elements = await texts.locator("*").evaluateAll((all) =>
    all.map((element) => ({
      tag: element.localName,
      attributes: element.getAttributeNames(),
      protocol: element instanceof HTMLAnchorElement ? element.protocol : undefined,
    })),
  );
  const inertTags =
    /^(a|bdi|blockquote|button|code|del|div|em|fig\w+|h[3-6r]|li|[ou]l|p|pre|span|strong|table|t[dhr])$/;
  const inertAttributes = /^(class|data-align|dir|href|rel|start|target|title|type)$/;
  for (const { tag, attributes, protocol = "https:" } of elements) {
    assert.match(tag, inertTags);
    for (const attribute of attributes) assert.match(attribute, inertAttributes);
    assert.match(protocol, /^(https?|mailto):$/);
  }
  // Otherwise the generator would prove nothing.
  const tags = new Set(elements.map(({ tag }) => tag));
  for (const tag of ["a", "pre", "td", "li"]) assert.ok(tags.has(tag), `no message has a ${tag}`);
  assert.ok((await texts.filter({ hasText: "<script>" }).count()) > 0);
});

await check("markup in a message, an event, a title or a file name stays text", async (dana) => {
  await dana.open();
  const file = await sandbox.upload(SCOUT, "lobby", MARKUP, "Hello");
  await sandbox.say(SCOUT, "lobby", "dana", "A file", [file]);
  await sandbox.event(SCOUT, "lobby", "tool_call", { name: MARKUP, args: MARKUP });
  await dana.send(`@echo ${MARKUP}`);
  await dana.message(`@Dana You said: ${MARKUP}`).waitFor();
  await dana.transcript.getByRole("link", { name: MARKUP }).waitFor();
  await dana.transcript.locator("summary", { hasText: MARKUP }).click();
  await dana.transcript.locator("pre", { hasText: MARKUP }).waitFor();
  assert.equal(await dana.page.locator("img").count(), 0);

  await sandbox.post(DANA, "chats", { chat: { title: MARKUP } });
  await dana.room(MARKUP).click();
  await dana.heading(MARKUP).waitFor();
  assert.equal(await dana.page.locator("img").count(), 0);
  assert.equal(await dana.page.evaluate(() => document.title), `${MARKUP} · Band sandbox`);
});
