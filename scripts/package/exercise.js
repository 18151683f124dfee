// Real work for an installed program, chosen so that it needs each library that is loaded on demand.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { Encrypter, generateIdentity, identityToRecipient } from "age-encryption";

const PATIENCE_MS = 120_000;
const NODE_WARNING = /^\(node:\d+\)/m;

const MODULE = `apiVersion: lightfoot.dev/v1
kind: Module
metadata: {name: web}
spec:
  certificates: [{name: ca, isCA: true}]
  files:
    - {path: /etc/ca.crt, template: true, content: '{{ secrets.ca["tls.crt"] }}'}
    - {path: /etc/password, template: true, content: "{{ secrets.db.password }}"}
  edits: [{path: /etc/a.yaml, set: {a: 1}}, {path: /etc/a.toml, set: {a: 1}}]
`;

const secretWith = (password) =>
  `{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: ${password}}}`;

const DEPLOYMENT = `apiVersion: apps/v1
kind: Deployment
metadata: {name: shop, annotations: {secret.reloader.stakater.com/reload: "d.*"}}
spec: {template: {spec: {containers: [{name: shop, envFrom: [{secretRef: {name: db}}]}]}}}
`;

/** It is only read. Nothing connects to its server. */
const KUBECONFIG = `clusters: [{name: a, cluster: {server: "https://127.0.0.1:1"}}]
users: [{name: a, user: {token: a}}]
contexts: [{name: a, context: {cluster: a, user: a}}]
current-context: a
`;

/** Each holds the file `a`, with the name of its format. */
const ARCHIVES = {
  tar: "H4sIAAAAAAACA+3PwQmAMAwAwI7iCBar+ziBUHV/oy/xoS8F4e6TkASSjOl9bRhKOWK4xtCd8qjnnPucmvaD29I6L2ON9XWalru5p/71uZ/YnwcAAAAAAAAAAOB/NkFM/IAAKAAA",
  zip: "UEsDBBQAAAAAAAAAIQBGlR1CAwAAAAMAAAABAAAAYXppcFBLAQIUAxQAAAAAAAAAIQBGlR1CAwAAAAMAAAABAAAAAAAAAAAAAACAAQAAAABhUEsFBgAAAAABAAEALwAAACIAAAAAAA==",
};

/** `program` is the file to run, in the environment `env`. `folder` is made, for the work's files. */
export async function exercise(program, env, folder) {
  fs.mkdirSync(join(folder, "root"), { recursive: true });
  const options = { cwd: folder, env, timeout: PATIENCE_MS, encoding: "utf8" };
  const place = {
    run: (line) => outputOf(spawnSync(program, line.split(" "), options)),
    start: (line, more) => spawn(program, line.split(" "), { ...options, env: { ...env, ...more } }),
    write: (path, content) => fs.writeFileSync(join(folder, path), content),
    read: (path) => fs.readFileSync(join(folder, path), "utf8"),
  };
  await apply(place);
  await download(place, folder);
  judgeImpact(place);
  place.write("kubeconfig", KUBECONFIG);
  place.run("agent --install --kubeconfig kubeconfig --root root");
  assert.match(place.read("root/etc/systemd/system/lightfoot-agent.service"), /agent.+--kubeconfig/);
  assert.match(place.run("__complete -- release --root root w"), /^web\b/);
  assert.match(place.run("licenses"), /^liquidjs .* \(MIT\)$/m);
  await whileRunning(place.start("agent --root root --listen 0"), async (line) =>
    assert.match(await textAt(`http://${JSON.parse(line).address}/metrics`), /^lightfoot_build_info/m),
  );
  await whileRunning(place.start("ui --root root --listen 0"), async (url) => {
    assert.match(await textAt(url.replace("/?", "/page.js?")), /Lightfoot/);
    assert.match(await textAt(url.replace("/?", "/api/state?")), /"web"/);
  });
}

async function apply({ run, write, read }) {
  const [identity, encrypter] = [await generateIdentity(), new Encrypter()];
  encrypter.addRecipient(await identityToRecipient(identity));
  write("identity", identity);
  write("secret.yaml.age", await encrypter.encrypt(secretWith("hunter2")));
  write("web.yaml", MODULE);
  run("apply -f web.yaml -f secret.yaml.age --identity identity --root root");
  assert.match(read("root/etc/ca.crt"), /^-----BEGIN CERTIFICATE-----/);
  assert.deepEqual(
    ["password", "a.yaml", "a.toml"].map((name) => read(`root/etc/${name}`)),
    ["hunter2", "a: 1\n", "a = 1\n"],
  );
  run("plan --exit-code --root root");
}

/** The server is also a proxy, which refuses every tunnel. */
async function download({ start, write, read }, folder) {
  const bytesOf = (name) => Buffer.from(ARCHIVES[name], "base64");
  const server = createServer(({ url }, response) => response.end(bytesOf(url.slice(-3))));
  server.on("connect", (_, socket) => socket.end("HTTP/1.1 403 Forbidden\r\n\r\n"));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${server.address().port}`;
  const module = (name, url, bytes) => {
    const sha256 = createHash("sha256").update(bytes).digest("hex");
    const spec = { downloads: [{ path: `/${name}`, url, sha256, extract: true }] };
    return JSON.stringify({ apiVersion: "lightfoot.dev/v1", kind: "Module", metadata: { name }, spec });
  };
  const modules = Object.keys(ARCHIVES).map((name) => module(name, `${origin}/${name}`, bytesOf(name)));
  write("downloads.yaml", [...modules, module("tls", origin.replace("http", "https"), "")].join("\n---\n"));
  fs.mkdirSync(join(folder, "other"));
  const proxies = { http_proxy: origin, https_proxy: origin, no_proxy: "none", NO_PROXY: "none" };
  const output = await text(start("apply -f downloads.yaml --root other", proxies).stdout);
  server.close();
  assert.match(output, /the proxy answered 403/);
  assert.deepEqual([read("other/tar/a"), read("other/zip/a")], ["tar", "zip"]);
}

function judgeImpact({ run, write }) {
  write("old.yaml", `${DEPLOYMENT}---\n${secretWith("old")}`);
  write("new.yaml", secretWith("new"));
  assert.match(run("impact -f new.yaml --from old.yaml --reloader-annotations"), /1 workload would roll/);
}

function outputOf({ error, status, stdout, stderr }) {
  assert.ifError(error);
  assert.equal(status, 0, stdout + stderr);
  assert.doesNotMatch(stderr, NODE_WARNING);
  return stdout;
}

/** `use` gets the first line that it prints. */
async function whileRunning(child, use) {
  const [exited, stderr] = [once(child, "exit"), text(child.stderr)];
  try {
    const first = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
    if (first.done) assert.fail(await stderr);
    await use(first.value);
  } finally {
    child.kill();
  }
  assert.deepEqual(await exited, [0, null]);
  assert.doesNotMatch(await stderr, NODE_WARNING);
}

async function textAt(url) {
  const response = await fetch(url);
  assert.equal(response.status, 200);
  return response.text();
}
