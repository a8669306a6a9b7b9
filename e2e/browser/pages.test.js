import assert from "node:assert/strict";
import { test } from "node:test";
import { follow, inspect, names, open, press, sees } from "./browser.js";
import { demo, freePort, kubectl, serve, until } from "./cluster.js";

// A name, a path, and for some selectors the text that they must have.
const PAGES = [
  ["home", "/", { h1: "3 root causes", ".finding": "cannot pull the image", ".finding .tree .tree": "checkout", "#flux": "kustomize-controller-tenants", "#counts": "HelmRelease", "#namespaces": "team-blue" }],
  ["resources", "/resources", { "tbody tr:first-child": "Failed", tr: /Blocked.*payments\/invoices/ }],
  ["workloads", "/workloads", { "tbody tr:first-child": /Failed.*ImagePullBackOff/, tr: "shop/storefront:3.8.1", td: "CronJob" }],
  ["events", "/events?type=Warning", { td: "authentication required" }],
  ["no-match", "/resources?name=nothing", { ".empty": "Clear the filters" }],
  ["no-favorites", "/favorites", { ".empty": "Press the star" }],
  ["profile", "/user/profile", { dd: "platform" }],
  ["blocked", "/resource/Kustomization/shop/checkout", { ".finding": "CrashLoopBackOff", ".node.cause": "ledger", "#reconciler-conditions": "DependencyNotReady" }],
  ["kustomization", "/resource/Kustomization/shop/shop", { "#inventory": "storefront", "#reconciler-history": "144", "#reconciler-events": "Applied revision", ".node": "GitRepository" }],
  ["release", "/resource/HelmRelease/ingress/traefik#reconciler-values", { "#reconciler-values pre": /LoadBalancer.*replicaCount/s, "#reconciler-history": "superseded" }],
  ["source", "/resource/GitRepository/search/search#reconciler-spec", { ".finding": "Renew the credentials", "#reconciler-spec pre": "secretRef" }],
  ["set", "/resource/ResourceSet/flux-system/tenants#reconciler-inputs", { "#reconciler-inputs": "team-green", "#inventory": "team-blue" }],
  ["instance", "/resource/FluxInstance/flux-system/flux#reconciler-status", { "#reconciler-status pre": "components" }],
  ["workload", "/workload/Deployment/payments/ledger", { "#workload-pods": "CrashLoopBackOff", "#workload-overview": "0 of 1" }],
  ["cron-job", "/workload/CronJob/shop/sitemap", { "#workload-overview": "0 3 * * *" }],
  ["not-found", "/resource/Kustomization/shop/absent", { "#advice": "does not exist" }],
];

test("each page shows its subject, and fits a desk and a phone", async (t) => {
  const page = await open(t, [demo], { expected: /status of 404/ });
  for (const [name, path, texts] of PAGES) {
    const reply = await page.goto(demo + path);
    assert.equal(reply.status(), name === "not-found" ? 404 : 200, path);
    for (const [selector, text] of Object.entries(texts)) await sees(page, selector, text);
    await inspect(page, name);
  }
});

test("a root cause leads to the log that explains it, and a log grows", async (t) => {
  const page = await open(t, [demo]);
  await page.goto(demo);
  await page.locator(".finding h3 a", { hasText: "ledger" }).click();
  await follow(page, "Logs");
  await sees(page, "#log", "migration 0042");
  await follow(page, "Previous run");
  await sees(page, "[aria-current]", "Previous run");

  await page.goto(`${demo}/workload/Deployment/shop/cart`);
  await follow(page, "Logs");
  const log = page.locator("#log");
  const first = await log.textContent();
  await until("a new line", async () => (await log.textContent()) !== first);
  assert.ok(await log.evaluate((box) => box.scrollTop > 0 && box.scrollTop + box.clientHeight >= box.scrollHeight - 4));
  await inspect(page, "log");
});

test("the keyboard alone searches, filters, moves and opens", async (t) => {
  const page = await open(t, [demo]);
  const focused = () => page.evaluate(() => document.activeElement.textContent);
  await page.goto(demo);
  await page.keyboard.press("Tab");
  assert.equal(await focused(), "Skip to the content");
  for (const [key, title] of [["w", "Workloads"], ["e", "Events"], ["f", "Favorites"], ["r", "Resources"], ["h", "root causes"]]) {
    await Promise.all([page.waitForEvent("load"), page.keyboard.type(`g${key}`)]);
    await sees(page, "h1", title);
  }
  await Promise.all([page.waitForEvent("load"), page.keyboard.type("/tr*k\n")]);
  assert.deepEqual(await names(page), ["ingress/traefik", "ingress/traefik"]);
  await page.keyboard.type("/");
  await page.keyboard.press("Tab");
  await page.keyboard.type("Helm");
  await sees(page, "#total", /^1$/);
  assert.equal(new URL(page.url()).search, "?name=tr*k&kind=HelmRelease");
  await page.keyboard.press("Escape");
  await page.keyboard.type("jjk");
  assert.equal(await focused(), "ingress/traefik");
  await page.keyboard.press("Enter");
  await sees(page, "h1", "traefik");
});

test("favorites and the theme outlast a reload", async (t) => {
  const page = await open(t, [demo], { colorScheme: "light" });
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  await page.goto(`${demo}/resources`);
  await press(page, "Favorite Kustomization/shop/shop");
  const stored = await page.evaluate(() => JSON.parse(localStorage.favorites));
  assert.deepEqual(stored, [{ kind: "Kustomization", namespace: "shop", name: "shop" }]);
  await page.goto(`${demo}/workload/Deployment/shop/cart`);
  await press(page, "Favorite Deployment/shop/cart");
  await follow(page, "Favorites");
  await sees(page, "td.name", "cart");
  assert.deepEqual(await names(page), ["shop/shop", "shop/cart"]);
  await inspect(page, "favorites");
  await press(page, "Favorite Kustomization/shop/shop");
  await until("one favorite", async () => (await names(page)).join() === "shop/cart");

  const light = await background();
  await page.locator("#theme").click();
  await page.reload();
  const dark = await background();
  assert.notEqual(dark, light);
  await page.evaluate(() => localStorage.removeItem("theme"));
  await page.emulateMedia({ colorScheme: "dark" });
  await page.reload();
  assert.equal(await background(), dark, "with no choice, it follows the system");
});

test("with no login there is no action, and a refusal says what to do", async (t) => {
  const port = await freePort(), origin = `http://127.0.0.1:${port}`;
  await serve(port, {});
  const page = await open(t, [origin], { expected: /status of 403/ });
  await page.goto(origin);
  await sees(page, "h1", "root causes");
  await inspect(page, "public-home");
  await page.goto(`${origin}/resource/HelmRelease/ingress/traefik`);
  await sees(page, "#reconciler-overview", "Helm upgrade succeeded");
  assert.equal(await page.locator(".action, #reconciler-values, #reconciler-spec").count(), 0);
  await page.goto(`${origin}/workloads`);
  await sees(page, "#advice", "web.config");
  await inspect(page, "public-refusal");
});

test("the graph marks the path to a root cause, and each edge of a cycle", async (t) => {
  const page = await open(t, [demo]);
  const dependOn = (list) => kubectl(`-n payments patch kustomization ledger --type merge -p {"spec":{"dependsOn":${JSON.stringify(list)}}}`);
  await page.goto(`${demo}/resource/Kustomization/shop/checkout`);
  await sees(page, ".node.cause", "Deployment");
  assert.equal(await page.locator(".edge.stuck").count(), 3);
  t.after(() => dependOn([{ name: "infrastructure", namespace: "flux-system" }]));
  dependOn([{ name: "checkout", namespace: "shop" }]);
  await sees(page, ".finding", "Cycle");
  await sees(page, ".node.cause", "Kustomization");
  assert.equal(await page.locator(".edge.stuck").count(), 3);
  await inspect(page, "cycle");
});
