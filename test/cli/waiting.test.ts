// What failed, or was held back, is set off again only by a command that is about it.
import { expect, test } from "vitest";
import { keeping, watching } from "../agent/running.ts";
import { loggingService, module, secret, statesOf } from "../support/documents.ts";

const serving = (name, content, more = {}) =>
  module(name, {
    files: [{ path: `/etc/${name}.conf`, template: true, content }],
    services: [loggingService(name, [`/etc/${name}.conf`], more)],
  });
const health = { command: ["sh", "-c", "! grep -q bad etc/web.conf || test -e mended"], timeout: "100ms" };
const web = (content) => serving("web", content, { health });
const approvalIn = ({ stdout }) => /Next: lightfoot apply .*--approve (\w+)/.exec(stdout)[1];

async function failedWeb() {
  const machine = await keeping([web("good"), serving("db", "1")]);
  expect((await machine.apply(web("bad"))).code).toBe(1);
  expect(machine.takeLog().filter((line) => line.endsWith("web")).length).toBeGreaterThan(1);
  return machine;
}

test("a failed module is tried again only by a command that gives it, or gives nothing", async () => {
  const machine = await failedWeb();
  expect(statesOf(await machine.apply(serving("db", "2")))).toEqual({ db: "Ready", web: "Failed" });
  const { json } = await machine.json("history");
  await machine.apply([serving("db", "3"), secret("other", { a: "unrelated-value" })]);
  await machine.run("rollback", String(json.entries.at(-1).number));
  const waiting = await machine.given("apply", serving("db", "4"), "--allow", "none");
  await machine.run("apply", "--approve", approvalIn(waiting));
  expect(machine.takeLog()).toEqual(Array(4).fill("restart db"));

  await machine.apply(web("bad"));
  expect(machine.takeLog()).toEqual(["restart web", "restart web"]);
  machine.write("/mended", "");
  expect(statesOf(await machine.json("apply"))).toEqual({ db: "Ready", web: "Ready" });
});

test("a plan says that a module failed before, and its approval tries it again", async () => {
  const machine = await failedWeb();
  const { json } = await machine.plan(web("bad"), "--allow", "none");
  expect(json.modules.find(({ name }) => name === "web")).toMatchObject({ failedBefore: true });
  for (const format of ["text", "markdown"])
    expect((await machine.run("plan", "--format", format)).stdout).toMatch(/failed before .*not healthy/);
  expect((await machine.given("plan", web("better"))).stdout).not.toContain("failed before");
  machine.write("/mended", "");
  expect(statesOf(await machine.json("apply", "--approve", json.approval)).web).toBe("Ready");
  expect(machine.takeLog()).toEqual(["restart web"]);
});

test("what a person held back waits through the agent and through applies of other modules", async () => {
  const machine = await keeping([web("1"), serving("db", "1")]);
  machine.takeLog();
  const agent = await watching(machine, "--allow", "cutover");
  expect((await machine.apply(web("2"), "--allow", "none")).code).toBe(3);
  await agent.idle();
  expect(statesOf(await machine.apply(serving("db", "2")))).toEqual({ db: "Ready", web: "AwaitingApproval" });
  const other = await machine.given("apply", serving("db", "3"), "--allow", "none");
  await machine.run("apply", "--approve", approvalIn(other));
  await agent.idle();
  expect([machine.takeLog(), machine.read("/etc/web.conf")]).toEqual([["restart db", "restart db"], "1"]);

  const status = await machine.run("status");
  expect(status.code).toBe(3);
  expect((await machine.run("apply", "--approve", approvalIn(status))).code).toBe(0);
  expect([machine.takeLog(), machine.read("/etc/web.conf")]).toEqual([["restart web"], "2"]);
});

test("a module that waited for something else is still held back once that is mended", async () => {
  const machine = await keeping(web("1"));
  machine.takeLog();
  machine.write("/etc/web.conf", "edited");
  expect(statesOf(await machine.apply(web("2"), "--allow", "none"))).toEqual({ web: "Drifted" });
  machine.write("/etc/web.conf", "1");
  await watching(machine);
  expect([machine.takeLog(), statesOf(await machine.json("status"))]).toEqual([
    [],
    { web: "AwaitingApproval" },
  ]);
  expect((await machine.run("apply")).code).toBe(0);
  expect(machine.takeLog()).toEqual(["restart web"]);
});

test("a Secret that was held back goes ahead when it is given again, and the agent is then free", async () => {
  const app = module("app", { ...web("{{ secrets.api.token }}").spec, onDrift: "revert" });
  const token = (value) => secret("api", { token: value });
  const machine = await keeping([app, token("first-token")]);
  machine.takeLog();
  await machine.apply(token("second-token"), "--allow", "none");
  const agent = await watching(machine);
  expect(machine.takeLog()).toEqual([]);
  expect((await machine.apply(token("second-token"))).code).toBe(0);
  expect(machine.takeLog()).toEqual(["restart web"]);
  await agent.idle();
  expect(machine.read("/var/lib/lightfoot/ledger.json")).toContain('"heldBack":{}');
});
