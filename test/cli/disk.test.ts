import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { disruptionsOf, loggingService, module, secret, statesOf } from "../support/documents.ts";
import { traced, withFaults } from "../support/faults.ts";
import { Machine } from "../support/machine.ts";

const app = (content, more = {}) =>
  module("app", {
    files: [{ path: "/etc/app.conf", content, ...more }],
    services: [loggingService("app", ["/etc/app.conf"])],
  });

async function withApp() {
  const machine = new Machine();
  await machine.apply(app("old"));
  machine.takeLog();
  return machine;
}

test("the intent is durable first; then write, sync, rename, sync the folder, and only then restart", async () => {
  const { steps } = await traced(await withApp(), ["apply"], app("new"), { everySync: true });
  const staged = String.raw`/etc/\.lightfoot-2/app\.conf`;
  const order = [
    "rename \\S+/intent.json",
    "fsync /var/lib/lightfoot ",
    `write ${staged}`,
    `fsync ${staged}`,
    "rename /etc/app.conf",
    "fsync /etc ",
    "run sh -c echo restart",
  ];
  expect(steps.join("\n")).toMatch(new RegExp(order.join("[^]*")));
  expect(steps.filter((step) => step.startsWith("write /etc/app.conf"))).toEqual([]);
});

test("a full disk leaves the old bytes, no temporary file and no restart", async () => {
  const machine = await withApp();
  const before = machine.snapshot();
  const result = await withFaults(machine, ["apply"], app("a new value, longer than ten bytes"), {
    FAULT_FAIL: "write:app.conf$:ENOSPC",
  });
  expect([result.code, result.json.modules[0].message]).toEqual([
    1,
    "cannot write /etc/app.conf: the disk is full (ENOSPC)",
  ]);
  expect([machine.snapshot(), machine.takeLog()]).toEqual([before, []]);
  expect([(await machine.run("apply")).code, machine.takeLog()]).toEqual([0, ["restart app"]]);
});

test("amid the undoing of a full disk, a plan names the next try's restart, and an apply says that it waits", async () => {
  const version = (port) =>
    module("app", {
      edits: [
        { path: "/etc/app.json", set: { port } },
        { path: "/etc/hosts", set: { db: `10.0.0.${port}` } },
      ],
      services: [loggingService("app", ["/etc/app.json"])],
    });
  const machine = new Machine();
  await machine.apply(version(1));
  const env = { FAULT_FAIL: "write:hosts$:ENOSPC" };
  const { steps } = await traced(machine.copy(), ["apply"], version(2), { env });
  const takingBack = steps.findLastIndex((step) => step.startsWith("rename /etc/app.json"));
  await withFaults(machine, ["apply"], version(2), { ...env, FAULT_KILL_AT: String(takingBack + 1) });
  expect(JSON.parse(machine.read("/etc/app.json"))).toEqual({ port: 2 });

  expect(disruptionsOf(await machine.plan(version(2)))).toEqual(["restart service:app"]);
  const waiting = await machine.apply(version(2), "--allow", "none");
  expect([waiting.code, statesOf(waiting)]).toEqual([3, { app: "AwaitingApproval" }]);
  expect((await machine.apply(version(2), "--allow", "none", "--approve", waiting.json.approval)).code).toBe(
    0,
  );
});

test("a secret is private from its first byte, and a failure to set its mode leaves nothing", async () => {
  const documents = [
    secret("s", { key: "value" }),
    app("{{ secrets.s.key }}", { template: true, mode: "0400" }),
  ];
  const { steps } = await traced(await withApp(), ["apply"], documents, {
    wrapper: ["sh", "-c", 'umask 0; exec "$@"', "sh"],
  });
  expect(
    new Set(steps.filter((step) => step.startsWith("create")).map((step) => step.split(" ")[2])),
  ).toEqual(new Set(["600"]));

  const machine = await withApp();
  const before = machine.snapshot();
  const result = await withFaults(machine, ["apply"], documents, { FAULT_FAIL: "fchmod:app.conf$:EPERM" });
  expect([result.code, machine.snapshot()]).toEqual([1, before]);
});

test("a mount point is written in place, with a warning; no other error leads to that", async () => {
  const machine = await withApp();
  const inode = machine.stat("/etc/app.conf").ino;
  const refused = await withFaults(machine, ["apply"], app("new"), { FAULT_FAIL: "rename:app.conf$:EIO" });
  expect([refused.code, machine.read("/etc/app.conf")]).toEqual([1, "old"]);
  const busy = await withFaults(machine, ["apply"], app("n"), { FAULT_FAIL: "rename:app.conf$:EBUSY" });
  expect([busy.code, busy.json.warnings]).toEqual([0, [expect.stringContaining("not atomic")]]);
  expect([
    machine.read("/etc/app.conf"),
    machine.stat("/etc/app.conf").ino,
    readdirSync(machine.path("/etc")).join(),
  ]).toEqual(["n", inode, "app.conf,docker,hosts,motd"]);
});

test("a replaced file keeps its mode and extended attributes", async () => {
  const machine = new Machine();
  machine.write("/etc/hosts", "127.0.0.1 localhost\n", 0o664);
  const python = (code) =>
    execFileSync("python3", ["-c", `import os, sys; ${code}`, machine.path("/etc/hosts")], {
      encoding: "utf8",
    });
  python("os.setxattr(sys.argv[1], 'user.k', b'v')");
  await machine.apply(module("a", { edits: [{ path: "/etc/hosts", set: { db: "10.0.0.9" } }] }));
  expect([
    machine.read("/etc/hosts"),
    machine.mode("/etc/hosts"),
    python("print(os.getxattr(sys.argv[1], 'user.k'))"),
  ]).toEqual([expect.stringContaining("db"), 0o664, "b'v'\n"]);
});

test("modes are the same under any umask, however they are spelled", async () => {
  const machine = new Machine();
  const files = (...modes) =>
    `apiVersion: lightfoot.dev/v1\nkind: Module\nmetadata: {name: a}\nspec:\n  files:\n${modes.map((mode, index) => `    - {path: /opt/a/${index}, content: x, mode: ${mode}}\n`).join("")}`;
  const refused = await machine.apply(files("0644", "644"));
  expect([refused.code, refused.stderr, machine.has("/var")]).toEqual([
    2,
    expect.stringMatching(/:7:[^]*"0644"/),
    false,
  ]);
  await withFaults(machine, ["apply"], files("0644", "420", "0o644", '"644"'), {}, [
    "sh",
    "-c",
    'umask 077; exec "$@"',
    "sh",
  ]);
  expect(["0", "1", "2", "3", ""].map((name) => machine.mode(`/opt/a/${name}`))).toEqual([
    0o644, 0o644, 0o644, 0o644, 0o755,
  ]);
});

describe("nothing is written outside --root", () => {
  const writing = (path) => ({
    files: [{ path: `${path}/file`, content: "x" }],
    edits: [{ path: `${path}/kept.json`, set: { a: 1 } }],
    directories: [{ path: `${path}/folder` }],
  });

  test.each([
    ["an absolute link", (machine, victim) => machine.link("/etc/way", victim), "/etc/way", 0],
    ["a link that climbs", (machine) => machine.link("/etc/way", "../../../victim"), "/etc/way", 0],
    ["a link that climbs just enough", (machine) => machine.link("/etc/way", "../../victim"), "/etc/way", 0],
    [
      "a link as the file that is edited",
      (machine, victim) => machine.link("/etc/way/kept.json", `${victim}/kept.json`),
      "/etc/way",
      0,
    ],
    [
      "a link in place of the state folder",
      (machine, victim) => machine.link("/var/lib/lightfoot", victim),
      "/etc/way",
      1,
    ],
    ["a loop of links", (machine) => machine.link("/etc/way", "way"), "/etc/way", 3],
    ["dots in the path", () => undefined, "/../victim", 2],
    ["a relative path", () => undefined, "../victim", 2],
  ])("%s", async (_, prepare, path, code) => {
    const machine = new Machine();
    const victim = join(machine.outside, "victim");
    mkdirSync(victim);
    writeFileSync(join(victim, "kept.json"), "{}");
    prepare(machine, victim);
    const applied = await machine.apply(module("a", writing(path)));
    const look = () => [
      readdirSync(machine.outside).join(),
      readdirSync(victim).join(),
      readFileSync(join(victim, "kept.json"), "utf8"),
    ];
    expect([applied.code, ...look()]).toEqual([code, "root,victim", "kept.json", "{}"]);
    await machine.run("release", "a");
    expect(look()).toEqual(["root,victim", "kept.json", "{}"]);
  });

  test("a link of our own, with a file under it", async () => {
    const machine = new Machine();
    machine.link("/etc/other-way", "way");
    const result = await machine.apply([
      module("a", { links: [{ path: "/etc/way", target: machine.outside }] }),
      module("b", writing("/etc/other-way")),
    ]);
    expect([result.code, readdirSync(machine.outside), machine.read(`${machine.outside}/file`)]).toEqual([
      0,
      ["root"],
      "x",
    ]);
  });
});

test("a pipe where a file should be blocks its module, and hangs nothing", async () => {
  const machine = new Machine();
  execFileSync("mkfifo", [machine.path("/etc/app.conf")]);
  expect(statesOf(await machine.apply(app("x"), "--take"))).toEqual({ app: "Blocked" });
});

test("a new folder arrives whole, with one rename, once its files are durable", async () => {
  const machine = new Machine();
  const paths = ["/opt/app/a.conf", "/opt/app/conf.d/b.conf", "/opt/app/z.conf"];
  const files = paths.map((path) => ({ path, content: path }));
  const { steps } = await traced(machine, ["apply"], module("app", { files }), { everySync: true });
  const renames = steps.filter((step) => /^rename (?!\/var\/lib)/.test(step));
  expect(renames).toEqual(["rename /opt "]);
  const synced = steps.slice(0, steps.indexOf(renames[0])).filter((step) => /^fsync .*\.conf /.test(step));
  expect(synced).toEqual(paths.map((path) => `fsync /.lightfoot-1${path} `));
  expect(paths.map((path) => machine.read(path))).toEqual(paths);
});

test("where a module fails, its files stay out of a new folder that another's fill", async () => {
  const machine = new Machine();
  const modules = ["good", "bad"].map((name) =>
    module(name, { files: [{ path: `/opt/app/${name}.conf`, content: "more than ten bytes" }] }),
  );
  const result = await withFaults(machine, ["apply"], modules, { FAULT_FAIL: "write:bad.conf$:ENOSPC" });
  expect(statesOf(result)).toEqual({ bad: "Failed", good: "Ready" });
  expect(readdirSync(machine.path("/opt/app"))).toEqual(["good.conf"]);
  expect(readdirSync(machine.root).filter((name) => name.startsWith("."))).toEqual([]);
});
