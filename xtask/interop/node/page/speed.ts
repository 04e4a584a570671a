// Measures how a room of 10,000 messages opens and scrolls, with plain texts and with Markdown.

import type { Page } from "playwright-core";
import { browserName, finish, newPage, sandbox } from "./browser.ts";

const MESSAGES = 10_000;
const RUNS = 5;
const FRAMES = 600;
const PIXELS_PER_FRAME = 150;

function markdown(n: number): string {
  const table = "| Test | Seconds |\n| - | -: |\n| parse | 3 |\n| link | 9 |";
  const list = "- It is **slow**, as `cargo` shows\n- See [the guide](https://example.com)";
  const code = '```rust\nfn main() {\n    println!("Hello");\n}\n```';
  return [`## Note ${n}`, list, table, code].join("\n\n");
}

/** The same words and lines, so that only the formatting differs. */
function plain(n: number): string {
  return markdown(n)
    .replace(/https:|[^\w\n]+/g, " ")
    .replace(/\n\s+/g, "\n");
}

/** The milliseconds from the start of the navigation until the newest message has been painted. */
async function timeToOpen(page: Page): Promise<number> {
  await page.goto(sandbox.url, { waitUntil: "commit" });
  return page.evaluate(async () => {
    const nextFrame = () => new Promise(requestAnimationFrame);
    while (!document.querySelector("article")) await nextFrame();
    await nextFrame();
    return performance.now();
  });
}

/** The milliseconds between frames while it scrolls up, and loads older messages on the way. */
function timesOfFrames(page: Page): Promise<number[]> {
  return page.getByRole("log").evaluate(
    async (transcript, { frames, pixels }) => {
      const times = [];
      let last = await new Promise<number>(requestAnimationFrame);
      while (times.length < frames) {
        transcript.scrollBy(0, -pixels);
        const now = await new Promise<number>(requestAnimationFrame);
        times.push(now - last);
        last = now;
      }
      return times;
    },
    { frames: FRAMES, pixels: PIXELS_PER_FRAME },
  );
}

function percentile(times: number[], share: number): string {
  const sorted = times.toSorted((a, b) => a - b);
  return `${sorted[Math.floor(share * (sorted.length - 1))]?.toFixed(0)} ms`;
}

console.log(browserName);
for (const write of [plain, markdown]) {
  await sandbox.start();
  await sandbox.flood(1, MESSAGES, write);
  const page = await newPage();
  const openings = [];
  for (let run = 0; run < RUNS; run++) openings.push(await timeToOpen(page));
  const frames = await timesOfFrames(page);
  const [median, slow, slowest] = [0.5, 0.99, 1].map((share) => percentile(frames, share));
  console.log(
    `  ${write.name}: opens in ${percentile(openings, 0.5)};`,
    `a frame takes ${median} at the median, ${slow} at the 99th percentile, ${slowest} at most`,
  );
  await page.context().close();
}
await finish();
