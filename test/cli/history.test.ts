import { readdirSync, renameSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { loggingService, module, secret, statesOf } from "../support/documents.ts";
import { Machine, STATE } from "../support/machine.ts";

const app = (version, more = {}) =>
  module("app", {
    files: [{ path: "/etc/app.conf", template: true, content: `${version} {{ secrets.s.key }}`, ...more }],
    services: [loggingService("app", ["/etc/app.conf"])],
  });

test("rollback goes back to an entry's modules, and secrets keep their values", async () => {
  const machine = new Machine();
  await machine.apply([app("v1"), secret("s", { key: "old-key" })]);
  await machine.apply([app("v2"), module("extra", { files: [{ path: "/etc/extra", content: "x" }] })]);
  await machine.apply(secret("s", { key: "new-key" }));
  await machine.apply(secret("s", { key: "new-key" }));
  machine.takeLog();
  const { entries } = (await machine.json("history")).json;
  expect(entries.map(({ changedDocuments }) => changedDocuments)).toEqual([
    ["Module/app", "Secret/s"],
    ["Module/app", "Module/extra"],
    ["Secret/s"],
  ]);

  expect((await machine.run("rollback")).code).toBe(0);
  expect([machine.read("/etc/app.conf"), machine.has("/etc/extra"), machine.takeLog()]).toEqual([
    "v1 new-key",
    false,
    ["restart app"],
  ]);
  await machine.run("rollback", "2");
  expect([machine.read("/etc/app.conf"), machine.has("/etc/extra")]).toEqual(["v2 new-key", true]);
  expect((await machine.run("history")).stdout).toMatch(/rollback 1[^]*rollback 2/);
});

test("rollback clears a failure, passing over the entries that failed", async () => {
  const machine = new Machine();
  await machine.apply([app("v1"), secret("s", { key: "key" })]);
  for (const version of ["v2", "v3"]) await machine.apply(app(version, { validate: ["false"] }));
  expect((await machine.run("history")).stdout).toContain("app Failed");
  await machine.run("rollback");
  expect([statesOf(await machine.json("status")), machine.read("/etc/app.conf")]).toEqual([
    { app: "Ready" },
    "v1 key",
  ]);
});

test("the history stops growing, with its documents and saved edits", async () => {
  const machine = new Machine();
  for (let version = 1; version <= 103; version++) {
    if (version > 1) machine.write("/etc/a", "edited");
    machine.write("/run/lightfoot-force", "");
    await machine.apply(module("a", { files: [{ path: "/etc/a", content: `${version}` }] }));
  }
  const { entries } = (await machine.json("history")).json;
  const count = (folder) => readdirSync(machine.path(`${STATE}/${folder}`)).length;
  expect([entries[0].number, entries.length, count("documents"), count("saved")]).toEqual([4, 100, 100, 100]);
  expect((await machine.run("rollback", "3")).code).toBe(2);
});

describe("a state folder that cannot be trusted", () => {
  const ledger = `${STATE}/ledger.json`;
  const documents = [app("v1"), secret("s", { key: "key" })];
  const keptModule = (machine) => `${STATE}/documents/${readdirSync(machine.path(`${STATE}/documents`))[0]}`;

  test.each([
    [
      "a cut ledger",
      (machine) => machine.write(ledger, machine.read(ledger).slice(0, 200)),
      /is damaged[^]*start again/,
    ],
    ["an empty ledger", (machine) => machine.write(ledger, ""), /is damaged/],
    [
      "one changed letter",
      (machine) => machine.write(ledger, machine.read(ledger).replace("app.conf", "app.conk")),
      /is damaged/,
    ],
    ["a lost ledger", (machine) => machine.remove(ledger), /is missing/],
    [
      "a newer version",
      (machine) => machine.write(ledger, machine.read(ledger).replace('"version":1', '"version":99')),
      /version 99[^]*newer Lightfoot/,
    ],
    ["a damaged intent", (machine) => machine.write(`${STATE}/intent.json`, "{"), /intent\.json is damaged/],
    ["a lost document", (machine) => machine.remove(keptModule(machine)), /Module\/app[^]*again/],
  ])("%s gives a message and a way on, and changes nothing", async (_, damage, message) => {
    const machine = new Machine();
    await machine.apply(documents);
    damage(machine);
    const before = machine.snapshot({ withState: true });
    for (const result of [await machine.run("status"), await machine.apply(secret("s", { key: "other" }))]) {
      expect([result.code, result.stderr]).toEqual([1, expect.stringMatching(message)]);
    }
    expect(machine.snapshot({ withState: true })).toEqual(before);
  });

  test("starting again adopts what matches, and restarts nothing", async () => {
    const machine = new Machine();
    await machine.apply(documents);
    machine.takeLog();
    renameSync(machine.path(STATE), machine.path(`${STATE}.damaged`));
    const { code, json } = await machine.apply(documents);
    expect([code, json.changes, machine.takeLog()]).toEqual([0, [], []]);
  });

  test("a lost document is mended by applying it again", async () => {
    const machine = new Machine();
    await machine.apply(documents);
    machine.remove(keptModule(machine));
    await machine.apply(documents);
    expect((await machine.run("status")).code).toBe(0);
  });
});
