// Each case runs the real kubectl and Lightfoot in one setting, and compares where their requests arrive.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { program } from "../support/cli.ts";
import { prepareFolder } from "./support/control-plane.ts";
import { kubernetesTools } from "./support/machine.ts";
import { execute } from "./support/processes.ts";

const folder = mkdtempSync(join(tmpdir(), "lightfoot-finding-"));
const servers = {};
let [kubectl, cert, cases] = ["", "", 0];
/** Each is `CLUSTER TOKEN NAMESPACE`. */
let arrivals: string[] = [];

beforeAll(async () => {
  kubectl = join(await kubernetesTools(), "kubectl");
  const credentials = await prepareFolder(folder);
  cert = credentials.cert;
  for (const name of ["pod", "prod", "dev", "default"]) {
    servers[name] = createServer({ cert, key: credentials.key }, ({ url, headers }, response) => {
      const token = headers.authorization?.replace("Bearer ", "") ?? "nobody";
      arrivals.push(`${name} ${token} ${/namespaces\/([^/]+)/.exec(url!)?.[1]}`);
      response.writeHead(403).end("{}");
    });
    await new Promise((resolve) => servers[name].listen(0, "127.0.0.1", resolve));
  }
});
afterAll(() => {
  for (const server of Object.values<any>(servers)) server.close();
  rmSync(folder, { recursive: true });
});

const urlOf = (name) => `https://127.0.0.1:${servers[name].address().port}`;
const cluster = (name, server = name) => ({
  name,
  cluster: { server: urlOf(server), "certificate-authority-data": Buffer.from(cert).toString("base64") },
});
const context = (name, more = {}) => ({ name, context: { cluster: name, user: name, ...more } });
const config = (current, more = {}) => ({
  "current-context": current,
  clusters: [cluster("prod"), cluster("dev")],
  users: ["prod", "dev"].map((name) => ({ name, user: { token: `${name}-token` } })),
  contexts: [context("prod", { namespace: "shop" }), context("dev")],
  ...more,
});

/** A /run of its own hides this machine's, and holds the Pod's account. */
const AS_POD = `mount -t tmpfs none /run; mkdir -p /run/secrets/kubernetes.io
  cp -r account /run/secrets/kubernetes.io/serviceaccount; exec "$@"`;

/** Gives a function that runs a command in a Pod that has these files in its home. */
function podWith({ files = {}, env = {} }) {
  const home = join(folder, String(++cases));
  const account = { "account/token": "pod-token", "account/ca.crt": cert, "account/namespace": "own\n" };
  for (const [path, content] of Object.entries({ ...account, ...files })) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    const text = typeof content === "string" ? content : JSON.stringify(content);
    if (content !== null) writeFileSync(join(home, path), text, { mode: 0o700 });
  }
  const variables = Object.entries({
    PATH: process.env.PATH,
    HOME: home,
    KUBERNETES_SERVICE_HOST: "127.0.0.1",
    KUBERNETES_SERVICE_PORT: servers["pod"].address().port,
    // This keeps kubectl from its last resort, localhost:8080. Over TLS it would ask for a password.
    KUBERNETES_MASTER: urlOf("default").replace("https", "http"),
    ...env,
  }).map(([name, value]) => `${name}=${value}`);
  return async (...command) => {
    arrivals = [];
    const inPod = ["env", "-i", "-C", home, ...variables, "unshare", "--mount", "sh", "-ec", AS_POD, "pod"];
    return { ...(await execute([...inPod, ...command], "")), reached: [...new Set(arrivals)] };
  };
}

const HOME = ".kube/config";
const PLUGIN = `#!/bin/sh
echo '{"apiVersion":"client.authentication.k8s.io/v1beta1","kind":"ExecCredential","status":{"token":"plugged"}}'`;
const withUser = (user) => config("prod", { users: [{ name: "prod", user }] });

test.each<[string, () => object, string]>([
  ["nothing but the Pod's account", () => ({}), "pod pod-token own"],
  ["POD_NAMESPACE", () => ({ env: { POD_NAMESPACE: "told" } }), "pod pod-token told"],
  ["~/.kube/config", () => ({ files: { [HOME]: config("prod") } }), "prod prod-token shop"],
  [
    "--context",
    () => ({ files: { [HOME]: config("dev") }, flags: ["--context", "prod"] }),
    "prod prod-token shop",
  ],
  ["a context with no namespace", () => ({ files: { [HOME]: config("dev") } }), "dev dev-token own"],
  [
    "the same outside a Pod",
    () => ({ files: { [HOME]: config("dev") }, env: { KUBERNETES_SERVICE_HOST: "" } }),
    "dev dev-token default",
  ],
  ["no current context", () => ({ files: { [HOME]: config("") } }), "pod pod-token own"],
  [
    "a KUBECONFIG that is missing",
    () => ({ files: { [HOME]: config("prod") }, env: { KUBECONFIG: "missing" } }),
    "pod pod-token own",
  ],
  [
    "--kubeconfig beside KUBECONFIG",
    () => ({
      files: { a: config("dev"), b: config("prod") },
      env: { KUBECONFIG: "a" },
      flags: ["--kubeconfig", "b"],
    }),
    "prod prod-token shop",
  ],
  [
    "a list with missing and empty files, in which the first of each name wins",
    () => ({
      files: {
        empty: "",
        a: { clusters: [cluster("prod", "dev")] },
        b: config("prod"),
        c: config("dev"),
      },
      env: { KUBECONFIG: "missing::empty:a:b:c" },
    }),
    "dev prod-token shop",
  ],
  [
    "flaws in entries that are not used",
    () => ({
      files: {
        [HOME]: config("prod", {
          clusters: [{ name: "old", cluster: {} }, cluster("prod")],
          contexts: [{ name: "old", context: { cluster: "" } }, context("prod", { namespace: "shop" })],
        }),
      },
    }),
    "prod prod-token shop",
  ],
  [
    "paths that are relative to their own file",
    () => ({
      files: {
        "a/config": {
          clusters: [{ name: "prod", cluster: { server: urlOf("prod"), "certificate-authority": "ca" } }],
        },
        "a/ca": cert,
        "b/config": withUser({ tokenFile: "token" }),
        "b/token": "filed",
      },
      env: { KUBECONFIG: "a/config:b/config" },
    }),
    "prod filed shop",
  ],
  [
    "a token beside a token file",
    () => ({ files: { [HOME]: withUser({ token: "inline", tokenFile: "token" }), ".kube/token": "filed" } }),
    "prod filed shop",
  ],
  [
    "a plugin beside the file",
    () => ({
      files: {
        [HOME]: withUser({
          exec: { apiVersion: "client.authentication.k8s.io/v1beta1", command: "./plugin" },
        }),
        ".kube/plugin": PLUGIN,
      },
    }),
    "prod plugged shop",
  ],
])("with %s, it goes where kubectl goes", async (_, setting, expected) => {
  const { flags = [], ...rest } = setting() as any;
  const run = podWith(rest);
  // This command asks for a namespace's objects at once, without discovery.
  const theirs = await run(kubectl, "create", "configmap", "x", ...flags);
  const ours = await run(process.execPath, program(), "impact", ...flags);
  expect(
    theirs.reached.filter((each) => !each.endsWith("undefined")),
    theirs.stderr,
  ).toEqual([expected]);
  expect(ours.reached, ours.stderr).toEqual([expected]);
});

test("a context whose user is missing has no credentials, and still trusts its cluster's CA", async () => {
  const run = podWith({ files: { [HOME]: config("prod", { users: [] }) } });
  expect((await run(process.execPath, program(), "impact")).reached).toEqual(["prod nobody shop"]);
});

test.each<[string, () => object, string]>([
  [
    "an unknown context",
    () => ({ files: { [HOME]: config("prod") }, flags: ["--context", "x"] }),
    "one of prod, dev",
  ],
  ["a context and no kubeconfig", () => ({ flags: ["--context", "prod"] }), "no context prod"],
  ["an unknown current context", () => ({ files: { [HOME]: config("x") } }), "has no context x"],
  ["a broken ~/.kube/config", () => ({ files: { [HOME]: "a: [" } }), "is not valid"],
  [
    "a name that one file has twice",
    () => ({ files: { [HOME]: config("prod", { clusters: [cluster("prod", "dev"), cluster("prod")] }) } }),
    "is not valid",
  ],
  ["a missing --kubeconfig", () => ({ flags: ["--kubeconfig", "missing"] }), "does not exist"],
  ["a Pod with no token", () => ({ files: { "account/token": null } }), "mount this Pod's token"],
])("with %s, neither reaches any cluster", async (_, setting, words) => {
  const { flags = [], ...rest } = setting() as any;
  const run = podWith(rest);
  const theirs = await run(kubectl, "create", "configmap", "x", ...flags);
  const ours = await run(process.execPath, program(), "install", ...flags);
  expect([theirs.code, theirs.reached]).toEqual([1, []]);
  expect([ours.code, ours.reached, ours.stderr]).toEqual([2, [], expect.stringContaining(words)]);
});

test.each<[string, () => object]>([
  ["a context whose cluster is missing", () => ({ files: { [HOME]: config("prod", { clusters: [] }) } })],
  [
    "a given file with no current context",
    () => ({ files: { a: config("") }, flags: ["--kubeconfig", "a"] }),
  ],
  ["an empty --kubeconfig", () => ({ flags: ["--kubeconfig", ""] })],
])("with %s, where kubectl would guess, it refuses", async (_, setting) => {
  const { flags = [], ...rest } = setting() as any;
  const { code, reached } = await podWith(rest)(process.execPath, program(), "install", ...flags);
  expect([code, reached]).toEqual([2, []]);
});

test.each([
  "install",
  "controller --listen off",
  "join edge-7",
  "pool status web",
  "pool pause web",
  "take web --pool web",
  "impact",
  "ui --listen 127.0.0.1:0",
])("in a Pod, %s refuses an unknown context", async (command) => {
  const run = podWith({ files: { [HOME]: config("prod") } });
  const words = [...command.split(" "), "--context", "nonesuch"];
  const { code, reached, stderr } = await run("timeout", "60", process.execPath, program(), ...words);
  expect([code, reached, stderr]).toEqual([2, [], expect.stringContaining("has no context nonesuch")]);
});
