// 33e41be.json is what a build of that commit wrote, by record.js.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { module, statesOf } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";

const read = (name) => readFileSync(join(import.meta.dirname, name), "utf8");
const RECORDED = JSON.parse(read("33e41be.json"));
const SITE = read("site.yaml");

function restored(name) {
  const machine = new Machine();
  for (const [path, { target, content, mode }] of Object.entries(RECORDED[name])) {
    if (target) machine.link(path, target);
    else machine.write(path, content, mode);
  }
  return machine;
}

test("the state folder of the released version opens whole, and nothing is written or restarted", async () => {
  const machine = restored("settled");
  const before = machine.snapshot();
  const ledger = machine.read("/var/lib/lightfoot/ledger.json");
  for (const report of [await machine.json("status"), await machine.json("apply"), await machine.apply(SITE)])
    expect([statesOf(report), report.json.changes, report.json.disruptions]).toEqual([
      { app: "Ready", base: "Ready" },
      [],
      [],
    ]);
  expect([machine.snapshot(), machine.read("/var/lib/lightfoot/ledger.json")]).toEqual([before, ledger]);
  expect((await machine.run("history")).stdout).toContain("Module/app");
  expect(machine.read("/etc/app/app.conf")).toContain(
    (await machine.run("secret", "get", "db", "password")).stdout.trim(),
  );
  expect((await machine.run("release", "base", "--dry-run")).stdout).toContain("+ Welcome");

  expect((await machine.apply(module("new", { sysctl: { "vm.swappiness": 1 } }))).code).toBe(0);
  expect(machine.takeLog()).toEqual([]);
  await machine.run("release", "app");
  expect(machine.read("/etc/hosts")).toBe("127.0.0.1 localhost\n");
});

test("an intent that the released version left open is finished, with its one restart", async () => {
  const machine = restored("killed");
  expect(statesOf(await machine.json("apply"))).toEqual({ app: "Ready", base: "Ready" });
  expect([machine.takeLog(), machine.read("/etc/app/app.conf").split(" ")[0]]).toEqual([
    ["restart app"],
    "second-token",
  ]);
});
