import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect, open, sees } from "./browser.js";
import { demo, freePort, kubectl, serve } from "./cluster.js";

const suspend = (is) => kubectl(`-n shop patch kustomization shop --type merge -p {"spec":{"suspend":${is}}}`);
const ROW = '[id="row-Kustomization/shop/shop"]';

test("a change shows within a second, and the scroll, the focus and typed text stay", async (t) => {
  const page = await open(t, [demo], { viewport: { width: 1280, height: 400 } });
  t.after(() => suspend(false));
  await page.goto(`${demo}/resources`);
  await page.locator("#name").pressSequentially("*");
  await page.waitForURL(/name=/);
  await page.evaluate(() => scrollTo(0, 120));
  const state = () => page.evaluate(() => [scrollY, document.activeElement.id, document.activeElement.value, performance.timeOrigin]);
  const [before, times] = [await state(), []];
  assert.deepEqual(before.slice(0, 3), [120, "name", "*"]);
  for (const is of [true, false, true, false, true]) {
    suspend(is);
    const began = Date.now();
    await page.waitForFunction(([row, is]) => document.querySelector(row).textContent.includes("Suspended") === is, [ROW, is]);
    times.push(Date.now() - began);
    assert.deepEqual(await state(), before);
  }
  t.diagnostic(`milliseconds from a change to the page: ${times}`);
  assert.ok(times.sort((a, b) => a - b)[2] < 1000, `the median of ${times}`);

  // The row moves down as it becomes ready, and takes the focus along.
  await page.locator(`${ROW} a`).focus();
  suspend(false);
  await sees(page, ROW, "Ready");
  assert.equal(await page.evaluate(() => document.activeElement.textContent), "shop/shop");

  await page.goto(`${demo}/resource/Kustomization/shop/shop`);
  await page.locator("#reconciler-spec summary").click();
  await page.locator("#find").fill("half a wo");
  suspend(true);
  await sees(page, "#reconciler-spec pre", "suspend: true");
  assert.equal(await page.locator("#find").inputValue(), "half a wo");
});

test("a page says that it is disconnected, and catches up by itself", async (t) => {
  const port = await freePort(), origin = `http://127.0.0.1:${port}`;
  const stop = await serve(port, {});
  t.after(() => suspend(false));
  const page = await open(t, [origin], { expected: /net::ERR_(CONNECTION_RE|INCOMPLETE|EMPTY)/ });
  await page.goto(`${origin}/resources?namespace=shop`);
  await sees(page, ROW, "Ready");
  await sees(page, "#live", "Live");
  await stop();
  await sees(page, "#offline", "keeps trying");
  await inspect(page, "disconnected");
  suspend(true);
  await serve(port, {});
  await sees(page, ROW, "Suspended");
  assert.ok(await page.locator("#offline").isHidden());
  suspend(false);
  await sees(page, ROW, "Ready");
});

test("a page says what it is still reading, and fills in by itself", async (t) => {
  const port = await freePort(), origin = `http://127.0.0.1:${port}`;
  await serve(port, {}, "late");
  const page = await open(t, [origin]);
  await page.goto(`${origin}/resources`);
  await sees(page, ".empty", "Loading");
  await page.goto(origin);
  await sees(page, "main .banner", "check that the operator may list");
  assert.equal(await page.locator(".empty").count(), 0, "it calls nothing absent that it has not read");
  await inspect(page, "loading");
  kubectl("create clusterrolebinding late --clusterrole demo-admin --user late");
  await sees(page, "h1", "root causes");
});
