import { chmodSync, readlinkSync, utimesSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { loggingService, module, statesOf } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";

const file = (name, path, content, spec = {}) => module(name, { files: [{ path, content }], ...spec });

describe("what is found", () => {
  test("is held, with nothing in the module applied, until it is taken", async () => {
    const machine = new Machine();
    const motd = module("motd", {
      files: [
        { path: "/etc/motd", content: "ours\n" },
        { path: "/etc/issue", content: "new\n" },
      ],
    });
    const held = await machine.apply([
      motd,
      file("after", "/etc/after", "x", { needs: ["motd"] }),
      file("other", "/etc/other", "x"),
    ]);
    expect([held.code, statesOf(held)]).toEqual([3, { motd: "Held", after: "Blocked", other: "Ready" }]);
    expect(held.json.modules.find(({ name }) => name === "after").message).toContain("motd");
    expect([machine.read("/etc/motd"), machine.has("/etc/issue"), machine.has("/etc/after")]).toEqual([
      "Welcome\n",
      false,
      false,
    ]);
    expect((await machine.run("status")).code).toBe(3);

    const taken = await machine.json("take", "motd");
    expect([taken.code, machine.read("/etc/motd"), machine.has("/etc/after")]).toEqual([0, "ours\n", true]);
  });

  test("a take covers only what was there when it was given", async () => {
    const machine = new Machine({ "/etc/issue": "theirs" });
    await machine.apply(file("motd", "/etc/motd", "ours"), "--take");
    const more = module("motd", {
      files: [
        { path: "/etc/motd", content: "ours" },
        { path: "/etc/issue", content: "ours" },
      ],
    });
    expect(statesOf(await machine.apply(more))).toEqual({ motd: "Held" });
  });

  test("--take covers only the modules given", async () => {
    const machine = new Machine({ "/etc/issue": "theirs" });
    await machine.apply(file("motd", "/etc/motd", "ours"));
    expect(statesOf(await machine.apply(file("issue", "/etc/issue", "ours"), "--take"))).toEqual({
      issue: "Ready",
      motd: "Held",
    });
  });

  test("onFound: take needs no person, except on an adopted machine", async () => {
    const eager = file("motd", "/etc/motd", "ours", { onFound: "take" });
    const adopted = {
      apiVersion: "lightfoot.dev/v1",
      kind: "Machine",
      metadata: { name: "edge" },
      spec: { adopted: true },
    };
    expect(statesOf(await new Machine().apply(eager))).toEqual({ motd: "Ready" });
    expect(statesOf(await new Machine().apply([eager, adopted]))).toEqual({ motd: "Held" });
  });
});

describe("drift", () => {
  const app = file("app", "/etc/app.conf", "port = 80\n");
  async function drifted() {
    const machine = new Machine();
    await machine.apply(app);
    machine.write("/etc/app.conf", "port = 81\n");
    return machine;
  }

  test("is reported with a diff and kept, while other modules are applied", async () => {
    const machine = await drifted();
    const result = await machine.apply([app, file("other", "/etc/other", "x")]);
    expect([result.code, statesOf(result)]).toEqual([3, { app: "Drifted", other: "Ready" }]);
    expect(result.json.changes.find(({ module }) => module === "app")).toMatchObject({
      drifted: true,
      diff: "-port = 81\n+port = 80",
    });
    expect((await machine.run("status")).stdout).toMatch(/- port = 81\n +\+ port = 80/);
    expect([machine.read("/etc/app.conf"), machine.read("/etc/other")]).toEqual(["port = 81\n", "x"]);
  });

  test("force repairs it and saves the edit, once", async () => {
    const machine = await drifted();
    expect((await machine.run("force", "app", "--reason", "it is in git now")).code).toBe(0);
    expect(machine.read("/etc/app.conf")).toBe("port = 80\n");
    const entry = (await machine.json("history")).json.entries.at(-1);
    expect(entry).toMatchObject({
      command: "force app",
      reason: "it is in git now",
      user: expect.stringMatching(/./),
    });
    expect(machine.read(entry.overrides[0].saved.slice(machine.root.length))).toBe("port = 81\n");

    machine.write("/etc/app.conf", "port = 81\n");
    expect(statesOf(await machine.apply(app))).toEqual({ app: "Drifted" });
    expect(machine.read("/etc/app.conf")).toBe("port = 81\n");
  });

  test("a force with no drift is not kept for later", async () => {
    const machine = new Machine();
    await machine.apply(app);
    await machine.run("force", "app");
    machine.write("/etc/app.conf", "later");
    expect(statesOf(await machine.apply(app))).toEqual({ app: "Drifted" });
  });

  test("the force file forces it once, and is gone", async () => {
    const machine = await drifted();
    machine.write("/run/lightfoot-force", "");
    expect(statesOf(await machine.json("status"))).toEqual({ app: "Drifted" });
    expect(statesOf(await machine.plan(app))).toEqual({ app: "Pending" });
    expect(machine.has("/run/lightfoot-force")).toBe(true);
    expect((await machine.apply(app)).code).toBe(0);
    expect([machine.read("/etc/app.conf"), machine.has("/run/lightfoot-force")]).toEqual([
      "port = 80\n",
      false,
    ]);

    machine.write("/etc/app.conf", "port = 81\n");
    expect(statesOf(await machine.apply(app))).toEqual({ app: "Drifted" });
  });

  test("the force file is removed with no drift, and covers none that is newer", async () => {
    const machine = new Machine();
    await machine.apply(app);
    machine.write("/run/lightfoot-force", "");
    await machine.apply(app);
    expect(machine.has("/run/lightfoot-force")).toBe(false);

    machine.write("/run/lightfoot-force", "");
    await machine.run("status");
    machine.write("/etc/app.conf", "newer, with an old time");
    utimesSync(machine.path("/etc/app.conf"), 1, 1);
    expect(statesOf(await machine.apply(app))).toEqual({ app: "Drifted" });
    expect(machine.has("/run/lightfoot-force")).toBe(false);
  });

  test.each([
    ["a deletion", (machine) => machine.remove("/etc/app.conf")],
    ["a mode", (machine) => chmodSync(machine.path("/etc/app.conf"), 0o666)],
    ["a link in its place", (machine) => machine.link("/etc/app.conf", "motd")],
    [
      "an edit of the same size, with its time put back",
      (machine) => {
        const { atime, mtime } = machine.stat("/etc/app.conf");
        machine.write("/etc/app.conf", "port = 99\n");
        utimesSync(machine.path("/etc/app.conf"), atime, mtime);
      },
    ],
  ])("%s is drift, and force repairs it", async (_, change) => {
    const machine = new Machine();
    await machine.apply(app);
    const clean = machine.snapshot();
    change(machine);
    expect(statesOf(await machine.json("status"))).toEqual({ app: "Drifted" });
    await machine.run("force", "app");
    expect(machine.snapshot()).toEqual(clean);
  });

  test("ends with a repair by hand, or when the declaration catches up", async () => {
    const machine = await drifted();
    expect(statesOf(await machine.apply(file("app", "/etc/app.conf", "port = 81\n")))).toEqual({
      app: "Ready",
    });
    machine.write("/etc/app.conf", "oops");
    machine.write("/etc/app.conf", "port = 81\n");
    expect((await machine.run("status")).code).toBe(0);
  });

  test("onDrift: revert repairs it with no person", async () => {
    const machine = await drifted();
    expect(
      (await machine.apply(file("app", "/etc/app.conf", "port = 80\n", { onDrift: "revert" }))).code,
    ).toBe(0);
    expect(machine.read("/etc/app.conf")).toBe("port = 80\n");
  });
});

describe("release", () => {
  test("brings back the original with its mode, however often it was changed", async () => {
    const machine = new Machine();
    machine.write("/etc/vendor.conf", "vendor", 0o640);
    const before = machine.snapshot();
    const version = (content) =>
      module("app", {
        files: [
          { path: "/etc/vendor.conf", content, mode: "0600" },
          { path: "/opt/app/etc/new.conf", content },
          { path: "/etc/motd", state: "absent" },
        ],
        directories: [{ path: "/var2/app", mode: "0750" }],
        links: [{ path: "/opt/app/current", target: content }],
      });
    await machine.apply(version("v1"), "--take");
    await machine.apply(version("v2"));
    expect([
      machine.has("/etc/motd"),
      machine.mode("/var2/app"),
      readlinkSync(machine.path("/opt/app/current")),
    ]).toEqual([false, 0o750, "v2"]);
    expect((await machine.run("release", "app")).code).toBe(0);
    expect(machine.snapshot()).toEqual(before);
    expect((await machine.json("status")).json.modules).toEqual([]);
  });

  test("happens to whatever is no longer declared, and restarts its reader", async () => {
    const machine = new Machine();
    const services = [loggingService("app", ["/etc/motd"])];
    await machine.apply(file("app", "/etc/motd", "ours", { services }), "--take");
    machine.takeLog();
    await machine.apply(module("app", { services }));
    expect([machine.read("/etc/motd"), machine.takeLog()]).toEqual(["Welcome\n", ["restart app"]]);
  });

  test("leaves an edited file and a folder with contents, with a warning each", async () => {
    const machine = new Machine();
    await machine.apply(file("app", "/etc/motd", "ours", { directories: [{ path: "/data" }] }), "--take");
    machine.write("/etc/motd", "edited");
    machine.write("/data/db", "precious");
    const { code, json } = await machine.json("release", "app");
    expect([code, json.warnings.length, machine.read("/etc/motd"), machine.read("/data/db")]).toEqual([
      0,
      2,
      "edited",
      "precious",
    ]);
    expect(machine.read(/original is in (\S+)/.exec(json.warnings.join("\n"))[1])).toBe("Welcome\n");
  });

  test("--keep only forgets", async () => {
    const machine = new Machine();
    await machine.apply(
      file("app", "/etc/motd", "ours", { edits: [{ path: "/etc/hosts", set: { db: "10.0.0.9" } }] }),
      "--take",
    );
    const applied = machine.snapshot();
    await machine.run("release", "app", "--keep");
    expect([machine.snapshot(), (await machine.json("status")).json.modules]).toEqual([applied, []]);
  });

  test("gives a shared file back only with its last owner", async () => {
    const machine = new Machine();
    await machine.apply([file("a", "/etc/motd", "ours"), file("b", "/etc/motd", "ours")], "--take");
    await machine.run("release", "a");
    expect(machine.read("/etc/motd")).toBe("ours");
    await machine.run("release", "b");
    expect(machine.read("/etc/motd")).toBe("Welcome\n");
  });

  test("a file moves between modules with its original, and with no write", async () => {
    const machine = new Machine();
    await machine.apply(file("old", "/etc/motd", "ours"), "--take");
    const moved = await machine.apply(file("new", "/etc/motd", "ours"), "--prune");
    expect([moved.code, moved.json.changes]).toEqual([0, []]);
    await machine.run("release", "new");
    expect(machine.read("/etc/motd")).toBe("Welcome\n");
  });

  test("only --prune releases the modules that are not given", async () => {
    const machine = new Machine();
    await machine.apply([file("a", "/etc/a", "a"), file("b", "/etc/b", "b")]);
    expect(statesOf(await machine.apply(file("a", "/etc/a", "a")))).toEqual({ a: "Ready", b: "Ready" });
    expect((await machine.plan(file("a", "/etc/a", "a"), "--prune")).json.changes).toMatchObject([
      { resource: "file:/etc/b", action: "delete" },
    ]);
    await machine.apply(file("a", "/etc/a", "a"), "--prune");
    expect([machine.has("/etc/a"), machine.has("/etc/b")]).toEqual([true, false]);
  });
});

test("a path can be a file, a folder and a link in turn", async () => {
  const machine = new Machine({ "/srv/other/keep": "theirs" });
  const before = machine.snapshot();
  const forms = [
    { files: [{ path: "/srv/app", content: "file" }] },
    { files: [{ path: "/srv/app/keep", content: "inside" }] },
    { links: [{ path: "/srv/app", target: "other" }] },
    { directories: [{ path: "/srv/app" }], files: [{ path: "/srv/app/keep", content: "inside" }] },
    { files: [{ path: "/srv/app", content: "file" }] },
  ];
  for (const spec of forms) {
    const [result, fresh] = [
      await machine.apply(module("app", spec)),
      new Machine({ "/srv/other/keep": "theirs" }),
    ];
    await fresh.apply(module("app", spec));
    expect([result.code, machine.snapshot()]).toEqual([0, fresh.snapshot()]);
  }
  await machine.run("release", "app");
  expect(machine.snapshot()).toEqual(before);
});
