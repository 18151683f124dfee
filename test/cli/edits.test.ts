import { readlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { module, statesOf } from "../support/documents.ts";
import { traced, withFaults } from "../support/faults.ts";
import { Machine } from "../support/machine.ts";

const DAEMON = "/etc/docker/daemon.json";
const editing = (name, ...edits) => module(name, { edits });
const trusting = (name, ...hosts) => editing(name, { path: DAEMON, add: { "insecure-registries": hosts } });
const daemon = (machine) => JSON.parse(machine.read(DAEMON));

test("several modules' keys are one write, and each gives back only its own", async () => {
  const machine = new Machine();
  const before = machine.read(DAEMON);
  const modules = [
    trusting("a", "a:1", "both:1", "old.lan:5000"),
    trusting("b", "both:1"),
    editing("c", { path: DAEMON, set: { "log-opts": { "max-size": "10m" } } }),
  ];
  const { result, steps } = await traced(machine, ["apply"], modules);
  expect([result.code, steps.filter((step) => step.startsWith(`rename ${DAEMON}`)).length]).toEqual([0, 1]);
  expect(result.json.changes.find(({ module }) => module === "c")).toMatchObject({
    resource: `file:${DAEMON}`,
    action: "update",
    keys: ["log-opts.max-size"],
  });

  await machine.run("release", "a");
  expect(daemon(machine)["insecure-registries"]).toEqual(["old.lan:5000", "both:1"]);
  await machine.run("release", "b", "c");
  expect(machine.read(DAEMON)).toBe(before);
});

test("a key is held, taken, drifts, is forced and is released, while others change theirs", async () => {
  const machine = new Machine();
  const before = machine.read(DAEMON);
  const replace = (from, to) => machine.write(DAEMON, machine.read(DAEMON).replace(from, to));
  const logging = editing("logging", { path: DAEMON, set: { "log-driver": "local" } });
  expect([statesOf(await machine.apply(logging)), machine.read(DAEMON)]).toEqual([
    { logging: "Held" },
    before,
  ]);
  await machine.run("take", "logging");
  replace("old.lan", "new.lan");
  expect(statesOf(await machine.json("status"))).toEqual({ logging: "Ready" });
  replace("local", "syslog");
  expect((await machine.json("status")).json).toMatchObject({
    modules: [{ state: "Drifted" }],
    changes: [{ diff: '-log-driver: "syslog"\n+log-driver: "local"' }],
  });
  await machine.run("force", "logging");
  expect(daemon(machine)).toEqual({ "log-driver": "local", "insecure-registries": ["new.lan:5000"] });
  await machine.run("release", "logging");
  expect(machine.read(DAEMON)).toBe(before.replace("old.lan", "new.lan"));
});

test("a key that must be absent is found, and comes back on release", async () => {
  const machine = new Machine();
  const before = machine.read(DAEMON);
  expect(statesOf(await machine.apply(editing("a", { path: DAEMON, remove: ["log-driver"] })))).toEqual({
    a: "Held",
  });
  await machine.run("take", "a");
  expect(Object.keys(daemon(machine))).toEqual(["insecure-registries"]);
  await machine.run("release", "a");
  expect(machine.read(DAEMON)).toBe(before);
});

test.each([
  ["json", '\uFEFF{\r\n\t"b": 9223372036854775807 // big\r\n}', { set: { a: { b: 1 } } }],
  ["yaml", "---\n# keep\nz: &d {mtu: 1500}\na: *d", { set: { n: { m: 2 } } }],
  ["toml", 'imports = ["/a/*.toml"]\r\n', { add: { imports: ["/b/*.toml"] }, set: { t: { k: "v" } } }],
  ["ini", "[php]\nextension=a.so\nextension=b.so", { set: { mail: { x: 1 } } }],
  ["env", "A='x y' # note", { set: { B: 'a b"c\\d$e#f' } }],
  ["docker-env", "A=1\r\n", { set: { B: "two words" } }],
  ["hosts", "127.0.0.1 localhost", { set: { db: "192.0.2.10" } }],
  ["resolv", "nameserver 192.0.2.1", { add: { nameserver: ["10.9.0.1"], search: ["mesh"] } }],
  ["sshd", "Match User backup\n  PasswordAuthentication yes\n", { set: { PasswordAuthentication: "no" } }],
  ["text", "umask 022", { block: "export EDITOR=vi\n", lines: ["set -o vi"] }],
])(
  "a %s file is edited once and given back exactly; one that was missing is made, and goes",
  async (format, content, edit) => {
    const machine = new Machine({ "/etc/theirs": content });
    const before = machine.snapshot();
    const edits = editing(
      "a",
      { path: "/etc/theirs", format, ...edit },
      { path: "/etc/new/file", format, ...edit },
    );
    expect((await machine.apply(edits)).json.changes.map(({ action }) => action)).toEqual([
      "update",
      "create",
    ]);
    expect((await machine.apply(edits)).json.changes).toEqual([]);
    await machine.run("release", "a");
    expect(machine.snapshot()).toEqual(before);
  },
);

test("a file that does not parse is Blocked with its line, and left alone", async () => {
  const machine = new Machine({ [DAEMON]: '{\n  "a": 1\n  "b": 2\n}\n' });
  const { code, json } = await machine.apply(trusting("a", "a:1"));
  expect([code, json.modules, machine.read(DAEMON)]).toMatchObject([
    3,
    [{ state: "Blocked", message: expect.stringContaining(`${DAEMON}:3:`) }],
    '{\n  "a": 1\n  "b": 2\n}\n',
  ]);
});

test("an edit goes through a link and keeps it, unless the link leads into /run", async () => {
  const machine = new Machine({
    "/etc/dnf/dnf.conf": "[main]\n",
    "/run/systemd/resolve/stub-resolv.conf": "nameserver 127.0.0.53\n",
  });
  machine.link("/etc/yum.conf", "dnf/dnf.conf");
  machine.link("/etc/resolv.conf", "../run/systemd/resolve/stub-resolv.conf");
  const { json } = await machine.apply([
    editing("dns", { path: "/etc/resolv.conf", add: { nameserver: ["10.9.0.1"] } }),
    editing("yum", { path: "/etc/yum.conf", set: { main: { gpgcheck: 1 } } }),
  ]);
  expect(json.modules).toMatchObject([
    { state: "Blocked", message: expect.stringContaining("systemd-resolved") },
    { state: "Ready" },
  ]);
  expect([readlinkSync(machine.path("/etc/yum.conf")), machine.read("/etc/dnf/dnf.conf")]).toEqual([
    "dnf/dnf.conf",
    expect.stringMatching(/gpgcheck ?= ?1/),
  ]);
});

test("a line that another writer appends between our read and our rename survives", async () => {
  const machine = new Machine();
  const race = { FAULT_RACE: `lightfoot-1/hosts$:${machine.path("/etc/hosts")}:192.0.2.9 other\n` };
  const before = machine.read("/etc/hosts");
  expect(
    (
      await withFaults(
        machine,
        ["apply"],
        editing("a", { path: "/etc/hosts", set: { db: "192.0.2.10" } }),
        race,
      )
    ).code,
  ).toBe(0);
  expect(machine.read("/etc/hosts")).toMatch(/192\.0\.2\.9 other\n192\.0\.2\.10\s+db\n$/);
  await machine.run("release", "a");
  expect(machine.read("/etc/hosts")).toBe(`${before}192.0.2.9 other\n`);
});

test("a value that sshd would not use is never reported as in place", async () => {
  const machine = new Machine({
    "/etc/ssh/sshd_config": "Include sshd_config.d/*.conf\n",
    "/etc/ssh/sshd_config.d/50-x.conf": "passwordauthentication yes\n",
  });
  const { json } = await machine.apply(
    editing("ssh", { path: "/etc/ssh/sshd_config", set: { PasswordAuthentication: "no" } }),
  );
  expect(json.modules).toMatchObject([
    { state: "Blocked", message: expect.stringMatching(/shadowed by \S*50-x\.conf/) },
  ]);
});

test("nor is a drop-in that sshd does not include", async () => {
  const machine = new Machine({ "/etc/ssh/sshd_config": "UsePAM yes\n" });
  const { json } = await machine.apply(
    editing("ssh", { path: "/etc/ssh/sshd_config.d/00-ours.conf", set: { PasswordAuthentication: "no" } }),
  );
  expect(json.modules).toMatchObject([
    { reason: "Shadowed", message: expect.stringContaining("sshd_config does not include it") },
  ]);
});

test("two values for one key are bad input that names both, also against a kept module", async () => {
  const machine = new Machine();
  await machine.apply(editing("first", { path: DAEMON, set: { debug: true } }));
  const before = machine.snapshot({ withState: true });
  const { code, stderr } = await machine.apply(editing("second", { path: DAEMON, set: { debug: false } }));
  expect([code, stderr, machine.snapshot({ withState: true })]).toEqual([
    2,
    expect.stringMatching(/first[^]*second|second[^]*first/),
    before,
  ]);
});

test("owning a whole shared file draws a warning with the edit to write, by its name or by its header", async () => {
  const machine = new Machine({ "/etc/vpn.ini": "# Generated by vpnd\n[a]\nb=1\n" });
  const whole = module("a", {
    files: [
      { path: DAEMON, content: '{"debug": true}' },
      { path: "/etc/vpn.ini", content: "[a]\nb=2\n" },
    ],
  });
  expect((await machine.plan(whole)).json.warnings).toEqual([
    expect.stringMatching(/daemon\.json[^]*edits:[^]*debug/),
    expect.stringMatching(/vpnd[^]*edits:/),
  ]);
  expect((await machine.plan(whole, "--strict")).code).toBe(2);
});

test("a file goes from owned whole to edited and back, and its original survives", async () => {
  const machine = new Machine();
  const before = machine.read(DAEMON);
  const whole = module("a", { files: [{ path: DAEMON, content: '{"debug": true}' }] });
  await machine.apply(whole, "--take");
  await machine.apply(editing("a", { path: DAEMON, set: { debug: true } }));
  expect(daemon(machine)).toEqual({ ...JSON.parse(before), debug: true });
  expect(statesOf(await machine.apply(whole))).toEqual({ a: "Held" });
  await machine.run("take", "a");
  await machine.run("release", "a");
  expect(machine.read(DAEMON)).toBe(before);
});

test("explain names the owners, the readers and what a change would disturb", async () => {
  const machine = new Machine();
  const reader = module("app", {
    services: [{ name: "app", reads: [{ path: DAEMON, keys: ["log-driver"], onChange: "reload" }] }],
  });
  await machine.apply([trusting("net", "a:1"), reader]);
  const { json } = await machine.json("explain", DAEMON);
  expect(json.owners).toEqual([{ module: "net", path: DAEMON, key: "insecure-registries" }]);
  expect(json.readers.map(({ target, keys, level }) => [target, keys, level])).toEqual([
    ["service:app.service", ["log-driver"], "reload"],
    ["service:docker.service", ["insecure-registries"], "reload"],
    ["service:docker.service", undefined, "restart"],
  ]);
  expect((await machine.run("explain", "/etc/motd")).stdout).toMatch(
    /No module owns it[^]*Nothing is known to read it/,
  );
});
