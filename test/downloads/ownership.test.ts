import * as fs from "node:fs";
import { expect, test } from "vitest";
import { disruptionsOf, loggingService, module } from "../support/documents.ts";
import { Machine, STATE } from "../support/machine.ts";
import { lastSaved, namesIn, serve, sha256, statusOf, tarOf, treeAt } from "./support.ts";

const V1 = { "bin/app": "one", "src/main": "same", "docs/old": "gone in two" };
const V2 = { "bin/app": "two", "src/main": "same", "docs/new": "new in two" };
const V3 = { ...V2, "src/main": "other" };
const HAND = { "/opt/app/bin/app": "by hand", "/opt/app/notes": "mine" };

async function site(files = {}) {
  const server = await serve();
  const version = async (members, more = {}, beside = {}) =>
    module("app", {
      downloads: [{ path: "/opt/app", ...server.offer(await tarOf(members)), extract: true, ...more }],
      ...beside,
    });
  return { machine: new Machine(files), server, version };
}

test("a tree is fetched once, replaced whole, rolled back with no network, and released", async () => {
  const { machine, server, version } = await site();
  const found = machine.snapshot();
  const services = [loggingService("whole", ["/opt/app"]), loggingService("source", ["/opt/app/src"])];
  const [one, two, three] = await Promise.all([V1, V2, V3].map((each) => version(each, {}, { services })));
  expect(disruptionsOf(await machine.plan(one))).toEqual(["restart service:whole", "restart service:source"]);
  expect([server.requests, machine.has("/var")]).toEqual([[], false]);

  expect(statusOf(await machine.apply(one))).toBe("Ready AsDeclared");
  expect(treeAt(machine, "/opt/app")).toEqual(V1);
  machine.takeLog();
  await machine.apply(two);
  expect([treeAt(machine, "/opt/app"), machine.takeLog()]).toEqual([V2, ["restart whole"]]);
  expect(namesIn(machine, "/opt")).toEqual(["app"]);
  await machine.apply(three);
  expect(machine.takeLog()).toEqual(["restart whole", "restart source"]);
  expect(server.requests).toHaveLength(3);
  expect(namesIn(machine, `${STATE}/content/files`).toSorted()).toEqual(
    [two, three].map(({ spec }) => spec.downloads[0].sha256).toSorted(),
  );

  server.stop();
  const settled = machine.snapshot({ withState: true });
  await machine.apply(three);
  const lock = `${STATE}/lock`;
  expect({ ...machine.snapshot({ withState: true }), [lock]: "" }).toEqual({ ...settled, [lock]: "" });
  const moved = structuredClone(three);
  moved.spec.downloads[0].url += "-mirror";
  expect((await machine.apply(moved)).json.changes).toEqual([]);
  expect(machine.takeLog()).toEqual([]);

  const { stdout } = await machine.run("explain", "/opt/app/bin/app");
  expect(stdout).toMatch(/\/opt\/app +module app[^]*whole: a change is a restart/);
  expect(stdout).not.toContain("source");
  expect((await machine.run("history", "2")).stdout).toContain("/opt/app");
  expect((await machine.run("rollback", "2")).code).toBe(0);
  expect(treeAt(machine, "/opt/app")).toEqual(V2);
  expect((await machine.run("release", "app")).code).toBe(0);
  expect(machine.snapshot()).toEqual(found);
  expect(namesIn(machine, `${STATE}/content/files`)).toEqual([]);
});

test("a file is held, taken, given another mode in place, forced and given back", async () => {
  const server = await serve();
  const machine = new Machine({ "/usr/local/bin/tool": "theirs" });
  const found = machine.snapshot();
  const bytes = "x".repeat(300_000);
  const tool = (mode) =>
    module("tool", {
      downloads: ["/usr/local/bin/tool", "/srv/copy"].map((path) => ({ path, ...server.offer(bytes), mode })),
      services: [loggingService("tool", ["/usr/local/bin/tool"])],
    });
  expect(statusOf(await machine.apply(tool("0755")))).toBe("Held Found");
  expect(server.requests).toEqual([]);
  await machine.run("take", "tool");
  expect([machine.read("/usr/local/bin/tool"), machine.read("/srv/copy")]).toEqual([bytes, bytes]);
  expect([server.requests.length, machine.takeLog()]).toEqual([1, ["restart tool"]]);

  const { ino } = machine.stat("/usr/local/bin/tool");
  await machine.apply(tool("0750"));
  expect(machine.stat("/usr/local/bin/tool")).toMatchObject({ ino, mode: 0o100750 });
  expect(machine.takeLog()).toEqual([]);

  machine.write("/srv/copy", "edited");
  expect(statusOf(await machine.json("status"))).toBe("Drifted Drift");
  await machine.run("force", "tool");
  expect(sha256(machine.read("/srv/copy"))).toBe(sha256(bytes));
  const saved = await lastSaved(machine);
  expect(machine.read(saved)).toBe("edited");
  await machine.run("release", "tool");
  expect(machine.snapshot()).toEqual(found);
});

test("a found folder is held, taken whole and given back; one that is the archive is adopted", async () => {
  const { machine, version } = await site(HAND);
  const found = machine.snapshot();
  expect(statusOf(await machine.apply(await version(V1)))).toBe("Held Found");
  expect(machine.snapshot()).toEqual(found);
  await machine.run("take", "app");
  expect(treeAt(machine, "/opt/app")).toEqual(V1);
  await machine.apply(await version(V2));
  await machine.run("release", "app");
  expect(machine.snapshot()).toEqual(found);
  expect([namesIn(machine, `${STATE}/content/originals`), machine.has(`${STATE}/abandoned`)]).toEqual([
    [],
    false,
  ]);

  const twin = new Machine(
    Object.fromEntries(Object.entries(V1).map(([name, text]) => [`/opt/app/${name}`, text])),
  );
  const [asFound, { ino }] = [twin.snapshot(), twin.stat("/opt/app")];
  const adopted = await twin.apply(await version(V1));
  expect([statusOf(adopted), adopted.json.changes, twin.stat("/opt/app").ino]).toEqual([
    "Ready AsDeclared",
    [],
    ino,
  ]);
  await twin.apply(await version(V2));
  expect(treeAt(twin, "/opt/app")).toEqual(V2);
  await twin.run("release", "app");
  expect(twin.snapshot()).toEqual(asFound);
});

test("what leaves a found folder is named first, and so is the place where it ends up", async () => {
  const names = ["bin/app", "bin/mine", "data/db", "uploads/p", ".env"];
  const { machine, version } = await site(
    Object.fromEntries(names.map((name) => [`/opt/app/${name}`, "mine"])),
  );
  const document = await version(V1, { keep: ["data"] });
  const leaving = ({ stdout }) => stdout.match(/(?<=^ +- ).*/gm);
  const plan = await machine.given("plan", document);
  expect([leaving(plan), plan.stdout.includes("list under keep")]).toEqual([
    [".env", "bin/", "uploads/"],
    true,
  ]);
  expect(leaving(await machine.given("apply", document))).toEqual([".env", "bin/mine", "uploads/"]);
  const taken = await machine.run("take", "app");
  const stored = /with \.env, bin\/mine and uploads\/, is now in ([^;\s]+)/.exec(taken.stdout)?.[1];
  expect(machine.read(`${stored}/.env`), taken.stdout).toBe("mine");

  const released = await machine.run("release", "app", "--keep");
  const place = /what was there first is in (\S+)/.exec(released.output)?.[1];
  expect(machine.read(`${place}/uploads/p`), released.output).toBe("mine");
  expect((await machine.run("history")).stdout).toContain(machine.path(place));
});

test.runIf(process.getuid() === 0)("a plan says that what is kept does not get a new owner", async () => {
  const { machine, version } = await site();
  await machine.apply(await version(V1, { keep: ["data"], owner: 1001 }));
  machine.write("/opt/app/data/db", "rows");
  fs.chownSync(machine.path("/opt/app/data"), 1001, 0);
  const warnings = async (owner) =>
    (await machine.plan(await version(V2, { keep: ["data"], owner }))).json.warnings;
  expect(await warnings(1001)).toEqual([]);
  expect(await warnings(1002)).toEqual([expect.stringContaining("what stays in it does not: data")]);
});

test("drift in a tree is named, holds a new version back, and is saved by a force", async () => {
  const { machine, server, version } = await site();
  await machine.apply(await version(V1, { exclusive: true }));
  // Neither its size nor its modification time tells of this edit.
  const { mtime } = machine.stat("/opt/app/bin/app");
  machine.write("/opt/app/bin/app", "eno");
  fs.utimesSync(machine.path("/opt/app/bin/app"), mtime, mtime);
  machine.remove("/opt/app/docs");
  fs.chmodSync(machine.path("/opt/app/src/main"), 0o666);
  machine.write("/opt/app/src/shell.php", "added");
  const held = await machine.given("apply", await version(V2, { exclusive: true }));
  for (const line of [
    "bin/app: changed",
    "docs: removed",
    "src/main: mode or owner changed",
    "src/shell.php: added",
  ])
    expect(held.stdout).toContain(line);
  expect([held.code, server.requests.length]).toEqual([3, 1]);

  await machine.run("force", "app");
  expect([treeAt(machine, "/opt/app"), machine.mode("/opt/app/src/main")]).toEqual([V2, 0o644]);
  const saved = await lastSaved(machine);
  expect(treeAt(machine, saved)).toEqual({ "bin/app": "eno", "src/shell.php": "added" });

  machine.write("/opt/app/bin/app", "again");
  expect((await machine.run("release", "app")).output).toContain(
    "left as it is because someone has changed it",
  );
  expect(treeAt(machine, "/opt/app")).toEqual({ ...V2, "bin/app": "again" });
});

test("what others put in a tree passes to the next version, and outlasts a release", async () => {
  const { machine, version } = await site();
  const beside = { files: [{ path: "/opt/app/conf/app.conf", content: "declared" }] };
  const next = (members) =>
    version(
      { ...members, "conf/app.conf": "shipped", "state/seed": members["bin/app"] },
      { keep: ["state", "**/*.pyc"] },
      beside,
    );
  await machine.apply(await next(V1));
  const added = { "data/db": "rows", "docs/mine": "notes", "src/main.pyc": "compiled" };
  for (const [name, text] of Object.entries(added)) machine.write(`/opt/app/${name}`, text);
  const { ino } = machine.stat("/opt/app/data");
  const status = await machine.json("status");
  expect(statusOf(status)).toBe("Ready AsDeclared");
  expect(status.stdout).toContain("someone has added data and docs/mine to /opt/app");

  const kept = { ...added, "state/seed": "one" };
  expect(statusOf(await machine.apply(await next(V2)))).toBe("Ready AsDeclared");
  expect(treeAt(machine, "/opt/app")).toEqual({ ...V2, ...kept, "conf/app.conf": "declared" });
  expect(machine.stat("/opt/app/data").ino).toBe(ino);

  const clashing = await machine.apply(await next({ ...V2, "docs/mine": "theirs" }));
  expect([statusOf(clashing), machine.read("/opt/app/docs/mine")]).toEqual(["Drifted Drift", "notes"]);

  beside.files = [];
  expect(statusOf(await machine.apply(await next(V2)))).toBe("Ready AsDeclared");
  expect(machine.read("/opt/app/conf/app.conf")).toBe("shipped");
  await machine.run("release", "app");
  expect(treeAt(machine, "/opt/app")).toEqual(kept);
  await machine.apply(await next(V1));
  expect(treeAt(machine, "/opt/app")).toEqual({ ...V1, ...kept, "conf/app.conf": "shipped" });
  expect(machine.has(`${STATE}/abandoned`)).toBe(false);
});

test("a failed health check brings the old tree back, with what was written meanwhile", async () => {
  const { machine, server, version } = await site();
  const service = {
    name: "app",
    commands: {
      restart: [
        "sh",
        "-c",
        "cat opt/app/bin/app >> opt/app/started; echo >> opt/app/$(cat opt/app/bin/app).log",
      ],
    },
    reads: [{ path: "/opt/app/bin" }],
    health: { command: ["grep", "-q", "one", "opt/app/bin/app"], timeout: "100ms" },
  };
  await machine.apply(await version(V1, {}, { services: [service] }));
  const { ino } = machine.stat("/opt/app");
  const broken = await version(V2, {}, { services: [service] });
  expect(statusOf(await machine.apply(broken))).toBe("Failed HealthFailed");
  expect(treeAt(machine, "/opt/app")).toEqual({
    ...V1,
    started: "onetwoone",
    "one.log": "\n\n",
    "two.log": "\n",
  });
  expect([machine.stat("/opt/app").ino, namesIn(machine, "/opt")]).toEqual([ino, ["app"]]);
  expect((await machine.given("apply", broken)).stdout).toContain(
    "was undone, and what was there before is back",
  );
  expect((await machine.run("status")).stdout).toMatch(
    /is not in place[^]*mend the documents.*lightfoot rollback/,
  );
  expect(server.requests).toHaveLength(2);
});

test("artifacts nest, and go together with the entries inside them", async () => {
  const { machine, server, version } = await site();
  const found = machine.snapshot();
  const nested = async (outer, inner) => {
    const document = await version(
      outer,
      {},
      {
        directories: [{ path: "/opt/app/docs", mode: "0700" }],
        files: [
          { path: "/opt/app/etc/app.conf", content: "ok", validate: ["test", "-f", "opt/app/bin/app"] },
        ],
      },
    );
    document.spec.downloads.push({
      path: "/opt/app/plugins/x",
      ...server.offer(await tarOf({ x: inner })),
      extract: true,
    });
    return document;
  };
  expect(statusOf(await machine.apply(await nested(V1, "1")))).toBe("Ready AsDeclared");
  expect(statusOf(await machine.apply(await nested(V2, "2")))).toBe("Ready AsDeclared");
  expect(treeAt(machine, "/opt/app")).toEqual({ ...V2, "etc/app.conf": "ok", "plugins/x/x": "2" });
  expect(machine.mode("/opt/app/docs")).toBe(0o700);
  expect((await machine.json("status")).json).toMatchObject({ modules: [{ state: "Ready" }], warnings: [] });
  expect((await machine.json("release", "app")).json.warnings).toEqual([]);
  expect(machine.snapshot()).toEqual(found);
});

test("no entry edits what each version replaces, or writes through an archive's link", async () => {
  const { machine, version } = await site();
  const members = { "app.json": "{}", conf: { type: "symlink", linkname: "/etc" } };
  for (const beside of [
    { edits: [{ path: "/opt/app/app.json", set: { a: 1 } }] },
    { files: [{ path: "/opt/app/conf/motd", content: "" }] },
  ])
    expect(statusOf(await machine.apply(await version(members, {}, beside)))).toBe("Blocked Conflict");
  expect([machine.has("/opt"), machine.read("/etc/motd")]).toEqual([false, "Welcome\n"]);
});

test("a reader is restarted through links, and not for a part that it spares", async () => {
  const { machine, version } = await site();
  machine.link("/usr/local/bin/app", "../../../opt/app/current");
  const services = [
    loggingService("linked", ["/usr/local/bin"]),
    loggingService("sparing", ["/opt/app", { path: "/opt/app/bin", onChange: "none" }]),
  ];
  const next = (text) =>
    version(
      { ...V1, "bin/app": text, current: { type: "symlink", linkname: "bin/app" } },
      {},
      { services: services.slice(0, 1) },
    );
  const spared = (text) => version({ ...V1, "bin/app": text }, {}, { services: services.slice(1) });
  for (const [make, log] of [
    [next, ["restart linked"]],
    [spared, []],
  ]) {
    await machine.apply(await make("1"));
    machine.takeLog();
    await machine.apply(await make("2"));
    expect(machine.takeLog()).toEqual(log);
  }
});

test("a whole file passes to a download, and an approval outlasts the fetch that narrows its plan", async () => {
  const { machine, server, version } = await site();
  await machine.apply(module("tool", { files: [{ path: "/srv/tool", content: "inline" }] }));
  await machine.apply(module("tool", { downloads: [{ path: "/srv/tool", ...server.offer("fetched") }] }));
  expect(machine.read("/srv/tool")).toBe("fetched");

  const services = [loggingService("whole", ["/opt/app"]), loggingService("source", ["/opt/app/src"])];
  await machine.apply(await version(V1, {}, { services }));
  machine.takeLog();
  const waiting = await machine.apply(await version(V2, {}, { services }), "--allow", "reload");
  expect([waiting.code, server.requests.length]).toEqual([3, 2]);
  expect((await machine.run("apply", "--allow", "reload", "--approve", waiting.json.approval)).code).toBe(0);
  expect(machine.takeLog()).toEqual(["restart whole"]);
});

test("a unit is restarted for the program that it runs, and a small file counts key by key", async () => {
  const { machine, server } = await site();
  const next = (program, settings) =>
    module("app", {
      downloads: [
        { path: "/usr/local/bin/tool", ...server.offer(program.repeat(300_000)) },
        { path: "/etc/tool.json", ...server.offer(JSON.stringify(settings)) },
      ],
      services: [
        { name: "tool", unit: "[Service]\nExecStart=/usr/local/bin/tool\n", state: "running" },
        loggingService("keyed", [{ path: "/etc/tool.json", keys: ["port"] }]),
      ],
    });
  await machine.apply(next("1", { port: 1, other: 1 }));
  expect(disruptionsOf(await machine.apply(next("2", { port: 1, other: 2 })))).toEqual([
    "restart service:tool.service",
  ]);
  expect(disruptionsOf(await machine.apply(next("2", { port: 2, other: 2 })))).toEqual([
    "restart service:keyed",
  ]);
});
