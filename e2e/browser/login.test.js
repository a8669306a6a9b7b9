import assert from "node:assert/strict";
import { test } from "node:test";
import { follow, inspect, names, open, press, sees } from "./browser.js";
import { apply, freePort, serve } from "./cluster.js";
import { startIssuer } from "./issuer.js";

function tenant(namespace, group) {
  const head = { apiVersion: "rbac.authorization.k8s.io/v1", metadata: { name: "tenant", namespace } };
  return [
    { ...head, kind: "Role", rules: [{ apiGroups: ["*"], resources: ["*"], verbs: ["get", "list", "watch"] }] },
    { ...head, kind: "RoleBinding", roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name: "tenant" }, subjects: [{ kind: "Group", name: group }] },
  ];
}

test("logins at an OpenID provider, under a sub-path", async (t) => {
  const port = await freePort(), origin = `http://127.0.0.1:${port}`, base = `${origin}/gitops`;
  const oauth2 = await startIssuer(t, `${base}/oauth2/callback`);
  await serve(port, { baseURL: base, insecure: true, authentication: { type: "OAuth2", oauth2 } });
  apply(...tenant("shop", "shop-team"), ...tenant("team-blue", "blue-team"));
  async function logIn(t, user, path, expected = /status of 40[13]/) {
    const page = await open(t, [origin, oauth2.issuerURL], { expected });
    await page.goto(base + path);
    if (user === "ada") await inspect(page, "login");
    await follow(page, "Log in");
    await page.getByLabel("User").fill(user);
    await press(page, "Sign in");
    await page.waitForURL(base + path);
    await sees(page, ".user", user);
    return page;
  }

  await t.test("an administrator lands on the page asked for, acts, and logs out", async (t) => {
    const page = await logIn(t, "ada", "/resource/Kustomization/shop/shop", /status of 401/);
    await press(page, "Reconcile");
    await sees(page, "#reconciler-events", "User 'ada@example.com'");
    for (const section of ["Resources", "Workloads", "Events", "Favorites", "Home"]) {
      const addresses = await page.evaluate(() =>
        [...document.querySelectorAll("*")].flatMap((one) => ["href", "src", "action", "data-stream"].map((name) => one.getAttribute(name))),
      );
      assert.deepEqual(addresses.filter((one) => one?.startsWith("/") && !one.startsWith("/gitops/")), []);
      await follow(page, section);
      await sees(page, "[aria-current]", section);
    }
    const other = await page.context().newPage();
    await other.goto(`${base}/resources`);
    await sees(other, "#live", "Live");
    await follow(page, "ada");
    await press(page, "Log out");
    await sees(page, "h1", "Log in");
    await other.locator("#name").fill("shop");
    await sees(other, "h1", "Log in");
  });

  await t.test("a tenant sees one namespace, no cause outside it, and no action", async (t) => {
    const page = await logIn(t, "tom", "/");
    await sees(page, ".finding", "An object you cannot see");
    assert.doesNotMatch(await page.content(), /ledger|grafana/);
    await inspect(page, "tenant-home");
    await follow(page, "Resources");
    await sees(page, "h1", "Resources");
    assert.deepEqual(await names(page), ["shop/checkout", "shop/shop"]);
    await follow(page, "shop/shop");
    await sees(page, "#inventory", "storefront");
    assert.equal(await page.locator(".action").count(), 0);
    await page.goto(`${base}/resource/Kustomization/payments/ledger`);
    await sees(page, "#advice", "Ask an administrator");
    await inspect(page, "forbidden");
  });

  await t.test("a tenant whose objects are well is told so", async (t) => {
    const page = await logIn(t, "bea", "/");
    await sees(page, "h1", "Nothing is broken");
    await inspect(page, "all-well");
  });

  await t.test("a user with no rights is told what to ask for", async (t) => {
    const page = await logIn(t, "nell", "/");
    await sees(page, ".headline", "flux-web-user");
    await inspect(page, "no-rights");
    await follow(page, "Resources");
    await sees(page, ".empty", "flux-web-user");
  });
});
