// A person at the page, who finds things by their roles and labels, and the frame of a check.

import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import type { BrowserContextOptions, Locator, Page } from "playwright-core";
import { newPage, sandbox, TIMEOUT_MS } from "./browser.ts";

export class Visitor {
  page: Page;
  box: Locator;
  transcript: Locator;

  constructor(page: Page) {
    this.page = page;
    this.box = page.getByRole("textbox", { name: "Message" });
    this.transcript = page.getByRole("log", { name: "Transcript" });
  }

  /** Returns once the people of the room are listed. */
  async open(address = ""): Promise<void> {
    await this.page.goto(`${sandbox.url}/${address}`);
    await this.page.locator("#people li").first().waitFor({ state: "attached" });
  }

  button(name: string): Locator {
    return this.page.getByRole("button", { name, exact: true });
  }

  heading(name: string): Locator {
    return this.page.getByRole("heading", { name, exact: true });
  }

  room(name: string): Locator {
    return this.page.getByRole("navigation", { name: "Rooms" }).getByRole("link", { name });
  }

  message(text: string): Locator {
    const words = this.page.getByText(text, { exact: true });
    return this.transcript.locator("article").filter({ has: words });
  }

  alert(text: string): Locator {
    return this.page.getByRole("alert").filter({ hasText: text });
  }

  /** Waits until the message with these words has this delivery state. */
  async delivery(words: string, state: string | RegExp): Promise<void> {
    const states = this.message(words).getByRole("list", { name: "Delivery" });
    await states.getByText(state, { exact: true }).waitFor();
  }

  async untilDraft(text: string): Promise<void> {
    await until(async () => assert.equal(await this.box.inputValue(), text));
  }

  async untilFocus(target: Locator): Promise<void> {
    await until(async () => assert.ok(await hasFocus(target), `${target} has no focus`));
  }

  /** The second click comes once the first has had its effect, as it does with a person's hand. */
  async doubleClick(target: Locator, effect: Locator): Promise<void> {
    await target.click();
    await effect.waitFor();
    // A driver cannot promise a second click within the system's time, so its event is made here.
    await effect.evaluate((element) => {
      element.dispatchEvent(
        new MouseEvent("click", { bubbles: true, cancelable: true, detail: 2 }),
      );
    });
  }

  async send(text: string): Promise<void> {
    await this.box.fill(text);
    await this.box.press("Enter");
    await this.untilDraft("");
  }

  /** Presses Tab, or Shift+Tab, until `target` has the focus. */
  async tabTo(target: Locator, key: "Tab" | "Shift+Tab" = "Tab"): Promise<void> {
    for (let presses = 0; presses < 30; presses++) {
      if (await hasFocus(target)) return;
      await this.page.keyboard.press(key);
    }
    assert.fail(`Tab does not reach ${target}`);
  }
}

function isRemote(url: string): boolean {
  return !url.startsWith(`${sandbox.url}/`) && !url.startsWith("data:");
}

function hasFocus(target: Locator): Promise<boolean> {
  return target.evaluate((element) => element === document.activeElement);
}

/** Repeats an assertion until it holds. */
export async function until(assertion: () => Promise<void>): Promise<void> {
  const deadline = Date.now() + TIMEOUT_MS;
  for (;;) {
    try {
      return await assertion();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await setTimeout(25);
    }
  }
}

/**
 * Runs `steps` in a fresh sandbox and profile, and prints the outcome as a line of JSON. It also
 * fails if a script throws, breaks the page's policy, or asks for anything beyond the sandbox.
 */
export async function check(
  name: string,
  steps: (visitor: Visitor) => Promise<void>,
  { world, ...options }: BrowserContextOptions & { world?: string } = {},
): Promise<void> {
  const [page] = await Promise.all([newPage(options), sandbox.start(world)]);
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
  page.on("console", (message) => {
    if (/Content.Security.Policy|Trusted/.test(message.text())) faults.push(message.text());
  });
  page.on("request", (request) => {
    if (isRemote(request.url())) faults.push(`it fetched ${request.url()}`);
  });
  try {
    await steps(new Visitor(page));
  } catch (error) {
    faults.push((error instanceof Error && error.stack) || String(error));
  }
  console.log(JSON.stringify({ name, faults }));
  await page.context().close();
}
