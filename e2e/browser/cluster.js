// The cluster that `hack/browser` has started, and more web servers for it.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

const folder = process.env.DEMO_FOLDER;
const kubeconfig = `${folder}/control-plane/kubeconfig`;

/** The operator's own UI, where every visitor is an administrator. */
export const demo = readFileSync(`${folder}/address`, "utf8").trim();

export function kubectl(line, input) {
  const own = ["--kubeconfig", kubeconfig, "--cache-dir", `${folder}/kube-cache`];
  return execFileSync("kubectl", [...own, ...line.split(" ")], { input, encoding: "utf8" });
}
export const get = (what) => JSON.parse(kubectl(`get ${what} -o json`));
export const apply = (...items) => kubectl("apply -f -", JSON.stringify({ apiVersion: "v1", kind: "List", items }));

export async function until(what, check) {
  for (const deadline = Date.now() + 30_000; Date.now() < deadline; await sleep(50)) if (await check()) return;
  throw new Error(`gave up waiting for ${what}`);
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

// Servers outlive their test, so that no tab sees its stream break.
const stops = [];
after(() => Promise.all(stops.map((stop) => stop())));

/** Starts a server with this `spec` in its configuration, and perhaps with a user's rights. Returns how to stop it early. */
export async function serve(port, spec, user) {
  const file = `${folder}/web-${port}.json`;
  writeFileSync(file, JSON.stringify({ apiVersion: "web.fluxcd.controlplane.io/v1", kind: "Config", spec }));
  writeFileSync(`${file}.kubeconfig`, readFileSync(kubeconfig, "utf8").replace("{token:", user ? `{as: ${user}, token:` : "$&"));
  const flags = `--web-server-only --web-server-address 127.0.0.1 --web-server-port ${port} --metrics-addr 0 --health-addr 0`;
  const env = { KUBECONFIG: `${file}.kubeconfig`, RUNTIME_NAMESPACE: "flux-system", NOTIFICATIONS_DISABLED: "true" };
  const server = spawn(process.env.FLUX_OPERATOR_BIN, [...flags.split(" "), "--web-config", file], { env, stdio: ["ignore", "ignore", "pipe"] });
  let log = "";
  server.stderr.on("data", (text) => (log += text));
  const ended = once(server, "close");
  const stop = () => (server.kill("SIGKILL"), ended);
  stops.push(stop);
  await until("the server", () => {
    if (server.exitCode !== null) throw new Error(`the server has ended: ${log}`);
    return fetch(`http://127.0.0.1:${port}/_assets/icon.svg`).then((reply) => reply.ok, () => false);
  });
  return stop;
}
