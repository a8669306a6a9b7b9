// Chromium, with tabs that fail their test on a console error, a breach of the policy or a request to another host.
import assert from "node:assert/strict";
import { after } from "node:test";
import { chromium } from "playwright-core";

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM_BIN, args: ["--disable-gpu", "--disable-quic"] });
after(() => browser.close());

/** `origins` may be asked, and `expected` matches the console errors that the test provokes. */
export async function open(t, origins, { expected, ...options } = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
  context.setDefaultTimeout(20_000);
  const faults = [];
  context.on("console", (line) => {
    if (line.type() === "error" && !expected?.test(line.text())) faults.push(`${line.text()} at ${line.location().url}`);
  });
  context.on("weberror", (error) => faults.push(error.error().stack));
  await context.route((url) => !origins.includes(url.origin), (route) => {
    faults.push(`a request to ${route.request().url()}`);
    return route.abort();
  });
  await context.addInitScript(() => addEventListener("securitypolicyviolation", (event) => console.error(`The policy forbids ${event.violatedDirective}`)));
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  return context.newPage();
}

/** Waits until something that matches the selector is visible and has the text. */
export const sees = (page, selector, text) => page.locator(selector, { hasText: text }).first().waitFor();
export const press = (page, name) => page.getByRole("button", { name, exact: true }).first().click();
export const follow = (page, name) => page.getByRole("link", { name, exact: true }).first().click();
export const names = (page) => page.locator("main td.name").allTextContents();

/** Checks that the page fits a desk and a phone, and saves it if SCREENSHOTS is set. */
export async function inspect(page, name) {
  for (const width of [375, 1280]) {
    await page.setViewportSize({ width, height: 800 });
    const overflowing = await page.evaluate(() =>
      [document.documentElement, ...document.querySelectorAll(".card, .finding, .bar nav")]
        .filter((box) => box.scrollWidth > box.clientWidth)
        .map((box) => box.id || box.className || box.nodeName),
    );
    assert.deepEqual(overflowing, [], `${name} is too wide for ${width} px`);
    for (const colorScheme of process.env.SCREENSHOTS ? ["dark", "light"] : []) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${width}-${colorScheme}.png`, fullPage: true, caret: "initial" });
    }
  }
}
