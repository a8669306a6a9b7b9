import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect, names, open, press, sees } from "./browser.js";
import { demo, get, until } from "./cluster.js";

const isAnswered = ({ metadata, status }) =>
  status.lastHandledReconcileAt && status.lastHandledReconcileAt === metadata.annotations["reconcile.fluxcd.io/requestedAt"];

test("a Flux object is reconciled, pulled, suspended and resumed", async (t) => {
  const page = await open(t, [demo]);
  await page.goto(`${demo}/resource/HelmRelease/ingress/cert-manager`);
  for (const [button, kind] of [["Reconcile", "HelmRelease"], ["Pull its source", "OCIRepository"]]) {
    await press(page, button);
    await sees(page, "#toast", `${kind}/ingress/cert-manager`);
    await until(`the answer to ${button}`, () => isAnswered(get(`-n ingress ${kind} cert-manager`)));
  }
  await sees(page, "#reconciler-events", "action 'reconcile'");

  for (const path of ["HelmRelease/team-blue/app", "ResourceSet/flux-system/tenants"]) {
    await page.goto(`${demo}/resource/${path}`);
    await page.getByRole("button", { name: "Suspend" }).press("Enter");
    await sees(page, ".title .state", "Suspended");
    await sees(page, ".finding", "suspended by demo");
    await inspect(page, "suspended");
    assert.equal(await page.evaluate(() => document.activeElement.textContent), "Resume", "the focus is on what undoes it");
    await page.keyboard.press("Enter");
    await sees(page, ".title .state", "Ready");
  }
});

test("a workload is restarted, a pod deleted and a job run, each after a question", async (t) => {
  const page = await open(t, [demo]);
  const pods = async () => (await names(page)).sort();
  await page.goto(`${demo}/workload/Deployment/shop/cart`);
  const before = await pods();
  page.once("dialog", (question) => question.dismiss());
  await press(page, "Restart");
  assert.equal(get("-n shop deployment cart").metadata.generation, 1);

  page.on("dialog", (question) => question.accept());
  await press(page, "Delete");
  await sees(page, "#toast", `Deleted Pod/shop/${before[0]}`);
  await until("a new pod", async () => (await pods()).length === 2 && !(await pods()).includes(before[0]));
  await press(page, "Restart");
  await until("the rollout", async () => !(await pods()).includes(before[1]));
  assert.equal(get("-n shop deployment cart").metadata.generation, 2);

  await page.goto(`${demo}/workload/CronJob/shop/sitemap`);
  await press(page, "Run now");
  await sees(page, "#workload-pods td.name", "sitemap-");
});
