// Files of which only the mode and owner are declared.
import { chmodSync, truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { loggingService, module, statesOf } from "../support/documents.ts";
import { traced, withFaults } from "../support/faults.ts";
import { Machine, STATE } from "../support/machine.ts";

const PATH = "/etc/shadow";
const only = (mode = "0640", more = {}) => module("m", { files: [{ path: PATH, mode }], ...more });
const whole = (content) => module("m", { files: [{ path: PATH, content }] });
const seen = (machine) => [machine.read(PATH), machine.mode(PATH)];

test("it owns the mode alone: found, drift and release, with no restart and no copy of the contents", async () => {
  const machine = new Machine({ [PATH]: "root:hunter2\n" });
  const documents = only("0640", { services: [loggingService("login", [PATH])] });
  const held = await machine.given("apply", documents);
  expect([held.code, held.stdout]).toEqual([
    3,
    expect.stringContaining("~ /etc/shadow  mode 0644 -> 0640; found"),
  ]);
  await machine.run("take", "m");
  expect([...seen(machine), machine.takeLog()]).toEqual(["root:hunter2\n", 0o640, []]);
  const stored = Object.entries(machine.snapshot({ withState: true })).filter(([path]) =>
    path.startsWith(STATE),
  );
  expect(JSON.stringify(stored)).not.toContain("hunter2");

  // A file past the limit on what is ever read makes no difference.
  truncateSync(machine.path(PATH), 100 * 2 ** 20);
  expect(statesOf(await machine.json("status"))).toEqual({ m: "Ready" });
  chmodSync(machine.path(PATH), 0o666);
  expect((await machine.json("status")).json.modules[0].message).toBe(
    "someone else changed the mode of /etc/shadow",
  );
  await machine.run("force", "m");
  expect((await machine.json("explain", PATH)).json.owners).toEqual([
    { module: "m", path: PATH, key: "its mode" },
  ]);
  machine.write(PATH, "theirs\n");
  await machine.run("release", "m");
  expect(seen(machine)).toEqual(["theirs\n", 0o644]);
});

test("a missing file is not made, unless an edit or a command brings it; a link is followed", async () => {
  const machine = new Machine();
  const missing = await machine.apply(only());
  expect([missing.json.modules[0].reason, machine.has(PATH)]).toEqual(["MissingFile", false]);
  const idle = await machine.apply(only("0640", { commands: [{ name: "make", run: ["true"] }] }));
  expect(idle.json.modules).toMatchObject([{ state: "Failed", reason: "MissingFile" }]);
  machine.link("/etc/alias", "key");
  const { code } = await machine.apply(
    module("m", {
      files: [PATH, "/etc/alias"].map((path) => ({ path, mode: "0600" })),
      edits: [{ path: PATH, format: "text", lines: ["ours"] }],
      commands: [{ name: "make", run: ["touch", "etc/key"] }],
    }),
  );
  expect([code, ...seen(machine), machine.mode("/etc/key")]).toEqual([0, "ours\n", 0o600, 0o600]);
  expect((await machine.apply(module("m", { files: [{ path: PATH }] }))).code).toBe(2);
});

test("a failure puts the mode back, beside an edit", async () => {
  const machine = new Machine({ [PATH]: "theirs\n" });
  const more = {
    edits: [{ path: PATH, format: "text", lines: ["ours"] }],
    commands: [{ name: "no", run: ["false"] }],
  };
  expect((await machine.apply(only("0600", more), "--take")).code).toBe(1);
  expect(seen(machine)).toEqual(["theirs\n", 0o644]);
});

test("from contents to the mode alone and back, the original is kept, and a file that had none stays", async () => {
  const machine = new Machine({ [PATH]: "theirs\n" });
  await machine.apply(whole("ours\n"), "--take");
  expect([(await machine.apply(only())).code, ...seen(machine)]).toEqual([0, "theirs\n", 0o640]);
  expect([(await machine.apply(whole("ours\n"), "--take")).code, ...seen(machine)]).toEqual([
    0,
    "ours\n",
    0o644,
  ]);
  await machine.run("release", "m");
  expect(seen(machine)).toEqual(["theirs\n", 0o644]);

  machine.remove(PATH);
  await machine.apply(whole("ours\n"));
  expect([(await machine.apply(only())).code, ...seen(machine)]).toEqual([0, "ours\n", 0o640]);
});

test("killed just before or after the change, it converges and still knows the original", async () => {
  const machine = new Machine({ [PATH]: "theirs\n" });
  const { steps } = await traced(machine.copy(), ["apply", "--take"], only());
  const at = steps.findIndex((step) => step.includes(PATH));
  expect(at).toBeGreaterThan(0);
  for (const step of [at + 1, at + 2]) {
    const twin = machine.copy();
    const { signal } = await withFaults(twin, ["apply", "--take"], only(), { FAULT_KILL_AT: String(step) });
    expect([signal, (await twin.apply(only())).code, twin.mode(PATH)]).toEqual(["SIGKILL", 0, 0o640]);
    await twin.run("release", "m");
    expect(twin.mode(PATH)).toBe(0o644);
  }
});
