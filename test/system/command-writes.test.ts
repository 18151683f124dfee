// What a command writes is Lightfoot's own write, so its readers react.
import { expect, test } from "vitest";
import { disruptionsOf, module, statesOf } from "../support/documents.ts";
import { traced, withFaults } from "../support/faults.ts";
import { Machine } from "../support/machine.ts";

/** A service that notes which code it has loaded. */
const service = (reads = [{ path: "/srv/app" }], name = "app") => ({
  name,
  commands: Object.fromEntries(
    ["restart", "reload"].map((verb) => [
      verb,
      ["sh", "-c", `echo ${verb} ${name} $(cat srv/app/code) >> log`],
    ]),
  ),
  reads,
});
const running = (script, name = "build", more = {}) => ({ name, run: ["sh", "-c", script], ...more });
const app = (script, more = {}) =>
  module("app", { services: [service()], commands: [running(script)], ...more });

async function serving(documents = app("true"), files = {}) {
  const machine = new Machine({ "/srv/app/code": "v1\n", ...files });
  await applied(machine, documents);
  return machine;
}

async function applied(machine, documents, code = 0, ...args) {
  const result = await machine.apply(documents, ...args);
  expect(result.code, result.output).toBe(code);
  return { ...result, log: machine.takeLog() };
}

test("a write, a new file and a deletion each restart the reader once, and are nobody else's change later", async () => {
  const machine = await serving();
  const first = await applied(machine, app("echo v2 > srv/app/code"));
  expect(first.log).toEqual(["restart app v2"]);
  expect(first.json.disruptions).toMatchObject([
    { because: "command build changed /srv/app/code", done: true },
  ]);
  expect((await applied(machine, app("touch srv/app/extra"))).log).toEqual(["restart app v2"]);
  expect((await applied(machine, app("rm srv/app/extra"))).log).toEqual(["restart app v2"]);
  expect((await applied(machine, app("echo v2 > srv/app/code; touch elsewhere"))).log).toEqual([]);

  // The module's own file restarts it after the command, which covers both.
  const files = (content) => ({ files: [{ path: "/srv/app/conf", content }] });
  expect((await applied(machine, app("echo v3 > srv/app/code", files("1")))).log).toEqual(["restart app v3"]);
  expect((await machine.json("status")).json.stale).toBeUndefined();
  const later = await applied(machine, app("echo v3 > srv/app/code", files("2")));
  expect([later.log, later.json.warnings]).toEqual([["restart app v3"], []]);
});

test("only used keys count, by the mildest action, and someone else's edit still makes nothing due", async () => {
  const reads = [
    { path: "/etc/app.json", keys: ["port"] },
    { path: "/etc/app.json", keys: ["level"], onChange: "reload" },
    { path: "/etc/theirs.conf" },
  ];
  const writing = (values) => [
    module("app", { services: [service(reads)] }),
    module("writer", { commands: [running(`echo '${JSON.stringify(values)}' > etc/app.json`)] }),
  ];
  const machine = await serving(writing({ port: 1, level: 1 }), { "/etc/theirs.conf": "a" });
  machine.write("/etc/theirs.conf", "b");
  expect((await applied(machine, writing({ port: 1, level: 1, unused: 1 }))).log).toEqual([]);
  expect((await applied(machine, writing({ port: 1, level: 2 }))).log).toEqual(["reload app v1"]);
  expect((await applied(machine, writing({ port: 2, level: 2 }))).log).toEqual(["restart app v1"]);
});

test("a restart above --allow waits for its approval, and is not forgotten", async () => {
  const machine = await serving();
  const waiting = await applied(machine, app("echo v2 > srv/app/code"), 3, "--allow", "none");
  expect([statesOf(waiting), waiting.log]).toEqual([{ app: "AwaitingApproval" }, []]);
  expect(disruptionsOf(await machine.json("status"))).toEqual(["restart service:app"]);
  expect((await machine.json("apply", "--approve", waiting.json.approval)).code).toBe(0);
  expect(machine.takeLog()).toEqual(["restart app v2"]);
});

test("what a failed command wrote is loaded only once the command succeeds", async () => {
  const machine = await serving();
  const script = app("echo v2 > srv/app/code; test -e ready");
  expect((await applied(machine, script, 1)).log).toEqual([]);
  machine.write("/ready", "");
  expect((await applied(machine, script)).log).toEqual(["restart app v2"]);
});

test("a command reacts to an earlier one, and two that write what both read come to an end", async () => {
  const reads = [{ path: "/srv/app" }];
  const noisy = (name, version = "") =>
    running(`echo ${name}${version} >> log; echo more >> srv/app/${name}`, name, { reads });
  const machine = await serving(module("m", { commands: [noisy("fetch"), noisy("build")] }));
  const next = module("m", { commands: [noisy("fetch", "2"), noisy("build")] });
  expect((await applied(machine, next)).log).toEqual(["fetch2", "build"]);
  expect((await machine.json("plan", "--exit-code")).code).toBe(0);
});

test("a folder with too much in it to follow file by file counts as a whole", async () => {
  const machine = await serving(app("for n in 1 2 3 4 5; do truncate -s 60M srv/app/$n; done"));
  expect((await applied(machine, app("echo v2 > srv/app/code"))).log).toEqual(["restart app v2"]);
  expect((await applied(machine, app("true"))).log).toEqual([]);
});

test("killed around the command or between the two intents, the reader still ends on what was written", async () => {
  const machine = await serving();
  const next = app("echo v2 > srv/app/code");
  const { steps } = await traced(machine.copy(), ["apply"], next);
  const isDecisive = (step) => /^(write .*journal|rename .*(ledger|intent).json)/.test(step);
  const kills = steps.flatMap((step, index) => (isDecisive(step) ? index + 1 : []));
  expect(kills.length, steps.join("\n")).toBeGreaterThan(8);
  for (const kill of kills) {
    const twin = machine.copy();
    expect((await withFaults(twin, ["apply"], next, { FAULT_KILL_AT: String(kill) })).signal).toBe("SIGKILL");
    const { log } = await applied(twin, next);
    expect(log.join(), steps[kill - 1]).toBeOneOf(["restart app v2", "restart app v2,restart app v2"]);
  }
});
