import { expect, test } from "vitest";
import { loggingService, module, secret, statesOf } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";

const app = (content, more = {}) =>
  module("app", {
    files: [{ path: "/etc/app.conf", content, ...more }],
    services: [loggingService("app", ["/etc/app.conf"])],
  });
const LOW = ["--allow", "reload"];

test("above --allow a module waits, and the others go on", async () => {
  const machine = new Machine();
  const result = await machine.apply(
    [app("1"), module("other", { files: [{ path: "/etc/other", content: "x" }] })],
    ...LOW,
  );
  expect([result.code, statesOf(result), machine.has("/etc/app.conf")]).toEqual([
    3,
    { app: "AwaitingApproval", other: "Ready" },
    false,
  ]);
  const approved = await machine.json("apply", ...LOW, "--approve", result.json.approval);
  expect([approved.code, machine.takeLog()]).toEqual([0, ["restart app"]]);
  expect((await machine.json("history")).json.entries.at(-1).approval).toBe(result.json.approval);
});

test("the plan's ID works once, even for the very same change again", async () => {
  const machine = new Machine();
  await machine.apply(app("1"));
  const { approval } = (await machine.plan(app("2"))).json;
  expect(approval).toMatch(/^[0-9a-f]{12}$/);
  expect((await machine.apply(app("2"), ...LOW, "--approve", approval)).code).toBe(0);
  await machine.apply(app("1"));
  const again = await machine.apply(app("2"), ...LOW, "--approve", approval);
  expect([again.code, again.json.warnings, machine.read("/etc/app.conf")]).toEqual([
    3,
    [expect.stringContaining("void")],
    "1",
  ]);
});

test("an ID is void for other changes, those of a secret too", async () => {
  const machine = new Machine();
  const templated = app("{{ secrets.s.key }}", { template: true });
  await machine.apply([templated, secret("s", { key: "first" })]);
  const { approval } = (await machine.plan(secret("s", { key: "second" }))).json;
  expect((await machine.apply(secret("s", { key: "third" }), ...LOW, "--approve", approval)).code).toBe(3);
  expect((await machine.apply(app("other"), ...LOW, "--approve", approval)).code).toBe(3);
  expect(
    (await machine.apply([templated, secret("s", { key: "second" })], ...LOW, "--approve", approval)).code,
  ).toBe(0);
});

test("a take that waits for an approval is not kept for later", async () => {
  const machine = new Machine({ "/etc/app.conf": "theirs" });
  await machine.apply(app("1"));
  const { json } = await machine.json("take", "app", ...LOW);
  expect([json.modules[0].state, statesOf(await machine.json("apply"))]).toEqual([
    "AwaitingApproval",
    { app: "Held" },
  ]);
  expect((await machine.run("take", "app", ...LOW, "--approve", json.approval)).code).toBe(0);
});

test("a release that waits keeps its module", async () => {
  const machine = new Machine();
  await machine.apply(app("1"));
  const waiting = await machine.json("release", "app", ...LOW);
  expect([waiting.code, statesOf(await machine.json("status"))]).toEqual([3, { app: "Ready" }]);
  await machine.run("release", "app", ...LOW, "--approve", waiting.json.approval);
  expect(machine.has("/etc/app.conf")).toBe(false);
});

test("a reboot is a cutover, which --root skips without waiting", async () => {
  const kernel = module("boot", {
    files: [{ path: "/etc/boot.conf", content: "1" }],
    services: [loggingService("boot", [{ path: "/etc/boot.conf", onChange: "reboot" }])],
  });
  const { code, json } = await new Machine().apply(kernel);
  expect([code, json.level, json.disruptions]).toMatchObject([
    0,
    "cutover",
    [{ action: "reboot", skipped: true }],
  ]);
});
