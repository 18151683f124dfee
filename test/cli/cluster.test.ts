import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { loadAll } from "js-yaml";
import { afterAll, beforeAll, expect, test } from "vitest";
import { lightfoot } from "../support/cli.ts";
import { asText, module } from "../support/documents.ts";

const folder = mkdtempSync(join(tmpdir(), "lightfoot-cluster-test-"));
const tokens = [];
/** Refuses everything, and notes who asked. */
const server = createServer((request, response) => {
  tokens.push(request.headers.authorization);
  response.writeHead(401).end("{}");
});
beforeAll(() => new Promise((resolve) => server.listen(0, "127.0.0.1", resolve)));
afterAll(() => {
  server.close();
  rmSync(folder, { recursive: true });
});

function saved(name, text) {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

const kubeconfig = (port = server.address().port) => `current-context: first
clusters: [{name: only, cluster: {server: "http://127.0.0.1:${port}"}}]
users: [{name: inline, user: {token: CANARY-inline}}, {name: filed, user: {tokenFile: token}}]
contexts:
  - {name: first, context: {cluster: only, user: inline}}
  - {name: second, context: {cluster: only, user: filed}}
`;
const pause = (file, ...flags) => lightfoot(["pool", "pause", "worker", "--kubeconfig", file, ...flags]);

test("a kubeconfig's context, token and token file are used, however it was saved", async () => {
  saved("token", "CANARY-filed\n");
  const file = saved("windows", `\ufeff${kubeconfig().replaceAll("\n", "\r\n")}`);
  const results = [await pause(file), await pause(file, "--context", "second")];
  expect(tokens).toEqual(["Bearer CANARY-inline", "Bearer CANARY-filed"]);
  for (const { code, stderr } of results)
    expect([code, stderr]).toEqual([1, "error: the API server refused these credentials\n"]);
});

test("a kubeconfig that will not do is named, and never quoted", async () => {
  const cases = [
    [await pause(join(folder, "missing")), "missing: error: this kubeconfig does not exist"],
    [
      await pause(saved("broken", "users:\n  - user: {token: CANARY-x\n - a")),
      "broken:3: error: this kubeconfig is not valid",
    ],
    [await pause(saved("empty", "")), "this kubeconfig is not valid"],
    [await pause(saved("good", kubeconfig()), "--context", "third"), "one of first, second"],
  ];
  for (const [{ code, output }, words] of cases) {
    expect([code, output]).toEqual([2, expect.stringContaining(words)]);
    expect(output).not.toContain("CANARY");
  }
});

test("a command for one machine never guesses at a cluster", async () => {
  const env = { KUBECONFIG: saved("ambient", kubeconfig()) };
  const asked = tokens.length;
  const result = await lightfoot(["apply", "-f", "-", "--context", "first", "--root", folder], {
    env,
    input: asText(module("a", {})),
  });
  expect([result.code, tokens.length]).toEqual([2, asked]);
  expect(result.stderr).toContain("--context needs --kubeconfig");
});

test("install --dry-run needs no cluster, and gives the controller no say over RBAC or any spec but a Machine's", async () => {
  const manifests = loadAll(
    (await lightfoot(["install", "--dry-run"], { env: { KUBECONFIG: join(folder, "missing") } })).stdout,
  );
  expect(
    manifests
      .filter(({ kind }) => kind === "CustomResourceDefinition")
      .map(({ spec }) => spec.names.kind)
      .toSorted(),
  ).toEqual(["Certificate", "Machine", "Module", "Pool", "Program", "Recipe"]);
  expect(manifests.map(({ kind }) => kind)).not.toContain("Deployment");
  const written = manifests
    .flatMap(({ rules = [] }) => rules)
    .filter(({ verbs }) => verbs.some((verb) => !/^(get|list|watch)$/.test(verb)));
  expect(
    written.flatMap(({ resources }) => resources).filter((name) => /\*|role|^modules|^pools$/.test(name)),
  ).toEqual([]);
});

test("validate checks each pool's modules together, and two pools' apart", async () => {
  const labelled = (name, role) => ({
    ...module(name, { files: [{ path: "/etc/motd", content: name }] }),
    metadata: { name, labels: { role } },
  });
  const pool = (role) => ({
    apiVersion: "lightfoot.dev/v1",
    kind: "Pool",
    metadata: { name: role },
    spec: { moduleSelector: { matchLabels: { role } }, machineSelector: {} },
  });
  const validate = (...documents) => lightfoot(["validate", "-f", "-"], { input: asText(documents) });
  expect((await validate(labelled("a", "web"), labelled("b", "db"), pool("web"), pool("db"))).code).toBe(0);
  expect((await validate(labelled("a", "web"), labelled("b", "web"), pool("web"))).code).toBe(2);
  expect((await validate(labelled("a", "wbe"), pool("web"))).stdout).toContain("no pool selects module a");
  expect(
    (await validate({ ...pool("web"), spec: { ...pool("web").spec, maxUnavailble: 2 } })).stderr,
  ).toContain("Did you mean maxUnavailable?");
});
