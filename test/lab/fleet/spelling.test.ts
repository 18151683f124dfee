import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { lightfoot } from "../../support/cli.ts";
import { API, type Fleet, startFleet } from "./fleet.ts";

let fleet: Fleet;
beforeAll(async () => {
  fleet = await startFleet();
});
afterAll(() => fleet?.stop());

const moduleText = (pool, spec) => `apiVersion: lightfoot.dev/v1
kind: Module
metadata: { name: ${pool}-values, labels: { pool: ${pool} } }
spec:
${spec}
`;

/** The lines of the text that `validate` says kubectl would not keep. */
async function namedLines(text) {
  const { json, output } = await lightfoot(["validate", "-f", "-", "--json"], { input: text });
  expect(json.errors, output).toEqual([]);
  expect(output).not.toContain("CANARY");
  const numbers = json.warnings
    .filter((each) => each.includes("kubectl"))
    .map((each) => /:(\d+):/.exec(each)[1]);
  return numbers.toSorted((a, b) => a - b).map((number) => text.split("\n")[number - 1]);
}

async function sentByKubectl(text) {
  return JSON.parse(
    await fleet.cluster.kubectl(["create", "--dry-run=client", "-o", "json", "-f", "-"], text),
  );
}

async function newPool(name) {
  const pool = await fleet.pool(name, 1);
  onTestFinished(() => pool.stop());
  return pool;
}

const SCALARS =
  `1.10 1.0 1.5 .5 5. -0.50 1e3 1E+3 1e400 027 089 00 0 -0 +1 8080 -7 0x1F 0X1f -0x1F 0o17 0O17 0b101 -0b11 0b2
  1_000 1_0.5 _1 ._5 12:30 22:22 190:20:30 2024-01-02 2024-01-02T03:04:05Z 1.2.3 12345678901234567890123 y Y n N yes Yes YES yEs no
  No NO on On ON oN off Off OFF true True TRUE tRue false False FALSE t inf nan 0x 1e plain "no" '1.10' "027"`.split(
    /\s+/,
  );

test("validate names exactly the values and keys that the real kubectl changes", async () => {
  const unquoted = (scalar) => scalar.replace(/["']/g, "");
  const values = [...SCALARS, "!!str 1.10"].map((scalar, index) => `        K${index}: ${scalar}`);
  const keys = SCALARS.map(
    (scalar, index) => `    - { path: /etc/${index}.json, set: { ${scalar} : x } }`,
  ).filter(
    // kubectl refuses a key that is too large for an integer of its own.
    (line) => !line.includes("1234567890"),
  );
  const text = moduleText(
    "any",
    ["  edits:", "    - path: /etc/a.env", "      set:", ...values, ...keys].join("\n"),
  );
  const [env, ...files] = (await sentByKubectl(text)).spec.edits;
  const changed = [
    ...values.filter((line, index) => String(env.set[`K${index}`]) !== unquoted(line.split(" ").at(-1))),
    ...keys.filter((line, index) => Object.keys(files[index].set)[0] !== unquoted(line.split(" ").at(-5))),
  ];
  expect(changed.length).toBeGreaterThan(60);
  expect(await namedLines(text)).toEqual(changed);
});

test("validate names a value in any field where the spelling matters, and in no other", async () => {
  const text = `${moduleText(
    "any",
    `  files:
    - { path: /etc/a, content: 1.10 } # changed
    - { path: /etc/b, content: x, mode: 0644, template: no }
    - { path: /etc/c, content: x, owner: 010 } # changed
  edits:
    - { path: /etc/a.ini, set: { s: { k: On } } } # changed
    - { path: /etc/b.ini, add: { s: { k: [010] } } } # changed
    - { path: /etc/d, format: docker-env, set: { K: &anchored off } } # changed
    - { path: /etc/e, format: env, set: { K: *anchored } } # changed
    - { path: /etc/f, format: text, lines: [1.10] } # changed
    - { path: /etc/hosts, set: { no: 10.0.0.1 } } # changed
    - { path: /etc/resolv.conf, set: { domain: no } } # changed
    - { path: /etc/ssh/sshd_config, set: { PasswordAuthentication: no, Port: 22 } }
    - { path: /etc/ssh/sshd_config, add: { AllowUsers: [n] } } # changed
    - { path: /etc/a.yaml, set: { on: push } } # changed
    - { path: /etc/a.json, set: { answer: y } } # changed
    - { path: /etc/b.json, set: { ratio: 1.10, debug: False } }
    - { path: /etc/g.env, sensitive: true, set: { CANARY: 007 } } # changed
  sysctl:
    net.ipv4.ip_forward: yes
    kernel.printk_devkmsg: on # changed
  packages:
    - { name: app, version: 1.10 } # changed
  commands:
    - { name: a, template: true, run: [set, "{{ machine.name }}", 027] } # changed
  services:
    - { name: app, enabled: yes }
  containers:
    - { name: one, image: app, restart: no, cpus: 1.50, read_only: on }
    - { name: two, image: app, environment: { DEBUG: no } } # changed
    - { name: three, image: app, labels: { version: 2.0 } } # changed
    - { name: four, image: app, command: [app, y] } # changed`,
  )}---
apiVersion: lightfoot.dev/v1
kind: Machine
metadata:
  name: one
  labels: { gpu: yes } # changed
spec:
  adopted: yes
  vars: { debug: True, port: 80, version: 1.10 } # changed
---
apiVersion: v1
kind: Secret
metadata: { name: s }
stringData: { CANARY: 0123 } # changed
`;
  expect(await namedLines(text)).toEqual(text.split("\n").filter((line) => line.endsWith("# changed")));
});

test("the controller refuses what kubectl has respelled, and apply publishes it as it was written", async () => {
  const pool = await newPool("web");
  const values = (set) =>
    moduleText(
      "web",
      `  edits:
    - { path: /etc/app.env, set: ${set} }
    - { path: /etc/app.json, set: { ratio: 1.5, debug: false } }
    - { path: /etc/ssh/sshd_config, set: { PasswordAuthentication: no } }
  files: [{ path: /etc/flag, content: x, mode: 0640, template: no }]`,
    );
  await pool.settle(pool.app("one"));
  await fleet.cluster.apply(values("{ VERSION: 1.10, DEBUG: no, UMASK: 027 }"));
  const { Stalled } = await pool.until("Stalled", "RenderFailed");
  for (const words of ["spec.edits[0].set.VERSION is a number", "set.DEBUG is a boolean", "Put it in quotes"])
    expect(Stalled.message).toContain(words);
  expect(pool.contents("/etc/app.env")).toEqual([undefined]);

  await fleet.cluster.apply(values('{ VERSION: "1.10", DEBUG: "no", PORT: 80 }'));
  await pool.until("Updated");
  expect(pool.contents("/etc/app.env")).toEqual(["DEBUG=no\nPORT=80\nVERSION=1.10"]);

  const bare = values("{ VERSION: 1.20, DEBUG: off, UMASK: 027, RATIO: 1.5, QUIET: true }");
  await fleet.apply(bare);
  await pool.until("Updated");
  const lines = pool.contents("/etc/app.env")[0].split("\n").toSorted();
  expect(lines).toEqual(["DEBUG=off", "QUIET=true", "RATIO=1.5", "UMASK=027", "VERSION=1.20"]);
  expect(JSON.parse(pool.contents("/etc/app.json")[0])).toEqual({ ratio: 1.5, debug: false });
  // As text they also survive a backup that kubectl restores.
  const { spec } = await fleet.cluster.request("GET", `${API}/modules/web-values`);
  expect(spec.edits[0].set).toMatchObject({ RATIO: "1.5", QUIET: "true" });

  const quiet = values("{ QUIET: true }");
  expect(await namedLines(quiet)).toEqual([]);
  expect(await namedLines(`${quiet}---\n${JSON.stringify(pool.document())}`)).toEqual([
    expect.stringContaining("QUIET"),
  ]);
});

test("a Module that was stored with a bare boolean restarts and releases nothing", async () => {
  const pool = await newPool("db");
  const app = (DEBUG, content = "one") =>
    pool.app(content, {
      edits: [{ path: "/etc/app.env", set: { DEBUG } }],
      service: { reads: [{ path: "/etc/app.conf" }, { path: "/etc/app.env" }] },
    });
  await pool.settle(app("false"));
  const store = async (manager, { spec }) => {
    await fleet.cluster.request("PATCH", `${API}/modules/db-app?fieldManager=${manager}`, { spec });
  };

  await store("kubectl", app(false));
  await pool.until("Stalled", "RenderFailed", "set.DEBUG");
  expect([pool.contents("/etc/app.env"), pool.contents()]).toEqual([["DEBUG=false"], ["one"]]);
  await fleet.apply(app(false));
  await pool.until("Updated");
  expect(pool.entries()).toEqual([]);

  // Earlier versions of apply sent a boolean as one, but only where it was written so.
  await store("lightfoot", app(false, "two"));
  await fleet.controller.waitUntil("the machine has it", () => pool.contents()[0] === "two");
  expect(pool.contents("/etc/app.env")).toEqual(["DEBUG=false"]);
});

test("beside a Pool, validate names each boolean and fraction that stands for text, in any field", async () => {
  const text = `${moduleText(
    "any",
    `  files:
    - { path: /etc/a, content: 1.5 } # refused
    - { path: /etc/b, content: 15, template: false }
  edits:
    - { path: /etc/a.ini, set: { s: { k: true } } } # refused
    - { path: /etc/a.toml, set: { k: true, l: 1.5 } }
    - { path: /etc/ssh/sshd_config, set: { PasswordAuthentication: false } }
  sysctl: { net.ipv4.ip_forward: true }
  packages: [{ name: app, version: 1.5 }] # refused
  commands: [{ name: a, run: [sleep, 0.5] }] # refused
  containers:
    - { name: one, image: app, restart: false, cpus: 1.5, read_only: true }
    - { name: two, image: app, environment: { DEBUG: false } } # refused
    - { name: three, image: app, healthcheck: { test: [CMD, true] } } # refused`,
  )}---
{ apiVersion: lightfoot.dev/v1, kind: Pool, metadata: { name: any }, spec: { moduleSelector: {}, machineSelector: {}, paused: true } }
`;
  expect(await namedLines(text)).toEqual(text.split("\n").filter((line) => line.endsWith("# refused")));
});

test("a Pool's selector is text too", async () => {
  await fleet.cluster.apply(`apiVersion: lightfoot.dev/v1
kind: Pool
metadata: { name: gpu }
spec: { moduleSelector: { matchLabels: { gpu: yes } }, machineSelector: { matchLabels: { pool: gpu } }, paused: no }`);
  const pool = await fleet.pool("gpu", 0);
  await pool.until("Stalled", "RenderFailed", "matchLabels.gpu is a boolean");
});
