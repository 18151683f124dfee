import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { watching } from "../agent/running.ts";
import { lightfoot } from "../support/cli.ts";
import { asText, loggingService, module, secret, statesOf } from "../support/documents.ts";
import { Machine, scratchFolder } from "../support/machine.ts";

const file = (path, content = "v1") => ({ path, content });
const notes = module("notes", { files: [file("/etc/notes")] });
const app = module("app", { services: [loggingService("app", ["/etc/app.conf"])] });
const settings = module("settings", { files: [file("/etc/app.conf")] });

async function machineWith(...documents) {
  const machine = new Machine();
  expect((await machine.apply(documents)).code).toBe(0);
  machine.takeLog();
  return machine;
}

function saved(documents) {
  const path = join(scratchFolder(), "site.yaml");
  writeFileSync(path, asText(documents));
  return path;
}

test.each([["apply"], ["apply", "--dry-run"], ["plan"], ["ui"]])(
  "%s --prune with no Module is bad input",
  async (command, ...flags) => {
    const machine = await machineWith(notes);
    const before = machine.snapshot({ withState: true });
    const result = await machine.given(command, secret("db", { password: "hunter2" }), "--prune", ...flags);
    expect([result.code, result.stderr]).toEqual([2, expect.stringContaining("no Module among")]);
    expect(machine.snapshot({ withState: true })).toEqual(before);
  },
);

test("a comparison calls an omission that stops something a cutover, and refuses a prune with no Module", async () => {
  const from = ["--from", saved([app, settings])];
  const gate = await lightfoot(["plan", "-f", saved(app), ...from, "--allow", "restart", "--json"]);
  expect([gate.code, gate.json.level]).toEqual([3, "cutover"]);
  expect((await lightfoot(["plan", "-f", saved(secret("db", {})), ...from, "--prune"])).code).toBe(2);
});

test("a left-out module of files waits if a service must restart without them, whatever runs in between", async () => {
  const machine = await machineWith(app, settings);
  const plan = await machine.plan(app, "--prune");
  expect(plan.json).toMatchObject({ level: "cutover", disruptions: [{ action: "restart", omitted: true }] });
  const slip = await machine.given("apply", app, "--prune");
  expect(slip.code).toBe(3);
  expect(slip.stdout).toContain(`--prune --approve ${plan.json.approval}`);

  expect(statesOf(await machine.json("status"))).toEqual({ app: "Ready", settings: "Ready" });
  await machine.run("apply", "--allow", "cutover");
  await machine.apply(notes, "--allow", "cutover");
  expect([machine.read("/etc/app.conf"), machine.takeLog()]).toEqual(["v1", []]);

  expect((await machine.apply(app, "--prune", "--approve", plan.json.approval)).code).toBe(0);
  expect([machine.has("/etc/app.conf"), machine.takeLog()]).toEqual([false, ["restart app"]]);
});

test("the agent carries out neither an omission that waits, nor a change of that module that was held back", async () => {
  const machine = await machineWith(app, settings);
  const changed = module("settings", { files: [file("/etc/app.conf", "v2")] });
  expect((await machine.apply(changed, "--allow", "none")).code).toBe(3);
  expect((await machine.apply(app, "--prune")).code).toBe(3);
  await watching(machine, "--allow", "cutover");
  expect([machine.read("/etc/app.conf"), machine.takeLog()]).toEqual(["v1", []]);
});

test("an omission that only reloads goes ahead, and so does a rollback that restarts", async () => {
  const reads = [{ path: "/etc/notes", onChange: "reload" }];
  const web = module("web", { services: [loggingService("web", reads)] });
  const machine = await machineWith(app, web, notes);
  expect((await machine.apply([app, web], "--prune")).json.level).toBe("reload");
  await machine.apply(settings);
  machine.takeLog();
  const back = await machine.json("rollback");
  expect([back.code, back.json.level, machine.takeLog()]).toEqual([0, "restart", ["restart app"]]);
});

test("a left-out module keeps what it needs while it waits", async () => {
  const needy = module("settings", { ...settings.spec, needs: ["notes"] });
  const machine = await machineWith(app, needy, notes);
  const slip = await machine.apply(app, "--prune");
  expect(statesOf(slip)).toEqual({ app: "Ready", notes: "Blocked", settings: "AwaitingApproval" });
  expect([machine.read("/etc/notes"), (await machine.run("status")).code]).toEqual(["v1", 0]);
  expect((await machine.apply(app, "--prune", "--approve", slip.json.approval)).code).toBe(0);
  expect(machine.has("/etc/notes")).toBe(false);
});

test("a module that would change what a left-out one owns waits with it", async () => {
  const machine = await machineWith(app, module("old", { files: [file("/etc/app.conf"), file("/etc/a")] }));
  const given = [app, notes, module("new", { files: [file("/etc/a", "v2")] })];
  const slip = await machine.apply(given, "--prune");
  expect(statesOf(slip)).toEqual({ app: "Ready", notes: "Ready", new: "Blocked", old: "AwaitingApproval" });
  expect(machine.read("/etc/a")).toBe("v1");
  expect(statesOf(await machine.json("apply"))).toEqual({ app: "Ready", notes: "Ready", old: "Ready" });

  expect((await machine.apply(given, "--prune", "--approve", slip.json.approval)).code).toBe(0);
  expect([machine.read("/etc/a"), machine.has("/etc/app.conf")]).toEqual(["v2", false]);
});

test("under --root, a unit's stop makes the omission a cutover, which waits for nobody", async () => {
  const unit = "[Service]\nExecStart=/bin/true\n";
  const machine = await machineWith(
    module("w", { services: [{ name: "w.service", unit, state: "running" }] }),
  );
  const pruned = await machine.apply(notes, "--prune");
  expect([pruned.code, pruned.json.level]).toEqual([0, "cutover"]);
});
