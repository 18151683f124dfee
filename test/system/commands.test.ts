import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { until } from "../agent/running.ts";
import { asText, loggingService, module, secret, statesOf } from "../support/documents.ts";
import { killedAtEachStep } from "../support/faults.ts";
import { Machine, STATE } from "../support/machine.ts";

const CERTS = "/etc/certs";
const logging = (name, more = {}, text = name) => ({
  name,
  run: ["sh", "-c", `echo ${text} >> log`],
  ...more,
});
const trust = (more = {}) =>
  logging("trust", { reads: [{ path: CERTS }], ...more }, "trust $(cat etc/certs/*)");
const cert = (content, name = "a") => ({ path: `${CERTS}/${name}`, content });

async function logOf(machine, documents, code = 0) {
  const result = await machine.apply(documents);
  expect(result.code, result.output).toBe(code);
  return machine.takeLog();
}

test("a command runs once, after the files and before the services, and again only when it changes", async () => {
  const machine = new Machine();
  const app = (word, more = {}) =>
    module("app", {
      services: [loggingService("app", ["/etc/app.conf"])],
      commands: [
        logging("b", { environment: { WORD: word }, ...more }, '"$WORD" $(cat $LIGHTFOOT_ROOT/etc/app.conf)'),
        logging("a"),
      ],
      files: [{ path: "/etc/app.conf", content: "conf" }],
    });
  expect((await machine.plan(app("one"))).json.changes).toContainEqual(
    expect.objectContaining({ resource: "command:b", action: "create", done: false }),
  );
  expect(machine.takeLog()).toEqual([]);
  expect(await logOf(machine, app("$(id) one"))).toEqual(["$(id) one conf", "a", "restart app"]);
  expect(await logOf(machine, app("$(id) one", { timeout: "5m" }))).toEqual([]);
  expect((await machine.plan(app("two"))).json.level).toBe("none");
  expect(await logOf(machine, app("two"))).toEqual(["two conf"]);
  expect((await machine.json("rollback")).code).toBe(0);
  expect(machine.takeLog()).toEqual(["$(id) one conf"]);
});

test("it runs again when any module changes what it reads, and not for another key or someone else's edit", async () => {
  const machine = new Machine();
  const keyed = logging("keyed", { reads: [{ path: "/etc/a.json", keys: ["used"] }] });
  const values = (set) => module("values", { edits: [{ path: "/etc/a.json", set }] });
  await logOf(machine, [
    module("base", { commands: [trust(), keyed], files: [cert("1")] }),
    values({ used: 1 }),
  ]);
  expect(await logOf(machine, values({ used: 1, other: 2 }))).toEqual([]);
  expect(await logOf(machine, values({ used: 2 }))).toEqual(["keyed"]);
  machine.write(`${CERTS}/theirs`, "3");
  expect(await logOf(machine, values({ used: 2 }))).toEqual([]);

  const more = module("more", { files: [cert("2", "b")] });
  expect((await machine.given("plan", more)).stdout).toContain(
    "~ command trust  run again, because /etc/certs/b changed",
  );
  expect(await logOf(machine, more)).toEqual(["trust 123"]);
  expect((await machine.run("explain", CERTS)).stdout).toContain("command trust: a change runs it again");
  expect((await machine.json("plan", "--exit-code")).code).toBe(0);
  await machine.run("release", "more");
  expect(machine.takeLog()).toEqual(["trust 13"]);
  await machine.run("release", "base", "values");
  expect(machine.takeLog()).toEqual([]);
});

test("the command of a module that waits runs only as it was last applied", async () => {
  const machine = new Machine();
  const held = (command) =>
    module("base", { commands: [command], files: [{ path: "/etc/motd", content: "x" }] });
  const certs = (content) => module("certs", { files: [cert(content)] });
  expect(await logOf(machine, [held(trust()), certs("1")], 3)).toEqual([]);
  expect(await logOf(machine, module("base", { commands: [trust()] }))).toEqual(["trust 1"]);
  expect(await logOf(machine, [held(trust({ run: ["false"] })), certs("2")], 3)).toEqual(["trust 2"]);
});

test("a failure takes the files back and shows them to their reader, and repeats no command that is done", async () => {
  const machine = new Machine();
  await logOf(machine, module("m", { commands: [trust()], files: [cert("1")] }));
  const check = { name: "check", run: ["sh", "-c", "test -e ready || { echo not ready; exit 4; }"] };
  const next = module("m", { commands: [trust(), logging("migrate"), check], files: [cert("2")] });
  const failed = await machine.apply(next);
  expect([failed.code, failed.json.modules[0].message]).toEqual([1, "command check exited 4:\nnot ready"]);
  expect(machine.takeLog()).toEqual(["trust 2", "migrate", "trust 1"]);
  expect(statesOf(await machine.json("status"))).toEqual({ m: "Failed" });
  machine.write("/ready", "");
  expect(await logOf(machine, next)).toEqual(["trust 2"]);
});

test("a command that read a secret shows neither it nor its output, and runs again when it is rotated", async () => {
  const machine = new Machine();
  const login = (password, exit = 0) => [
    secret("db", { password }),
    module("m", {
      commands: [
        {
          name: "login",
          template: true,
          run: ["sh", "-c", `echo $0 | rev | tee -a log; exit ${exit}`, "{{ secrets.db.password }}"],
        },
      ],
    }),
  ];
  await logOf(machine, login("CANARY-1"));
  const plan = await machine.given("plan", login("CANARY-2"));
  expect(await logOf(machine, login("CANARY-2"))).toEqual(["2-YRANAC"]);
  const failed = await machine.given("apply", login("CANARY-2", 1));
  expect(failed.code).toBe(1);
  expect(plan.output + failed.output + (await machine.run("history")).output).not.toMatch(/CANARY|YRANAC/);
});

test("killed before each step, no run is lost, and none is made more than twice", async () => {
  const machine = new Machine();
  await logOf(machine, module("m", { commands: [trust()], files: [cert("1")] }));
  const next = module("m", { commands: [trust(), logging("new")], files: [cert("2")] });
  const steps = await killedAtEachStep(machine, ["apply"], next, async (twin) => {
    expect((await logOf(twin, next)).join()).toBeOneOf([
      "trust 2,new",
      "trust 2,trust 2,new",
      "trust 2,new,new",
    ]);
  });
  expect(steps).toBeGreaterThan(20);
});

/** Kills an apply amid a command that goes on until `gate` is removed. Gives the next apply, which is under way. */
async function afterKillAmid(machine, more = {}) {
  // More than a pipe holds, so the command goes no further until Lightfoot is listening to it.
  const script = `head -c 1000000 /dev/zero; echo start >> log
    test -e once || { touch once; while test -e gate; do sleep 0.05; done; }; echo end >> log`;
  const input = asText(module("m", { commands: [{ name: "migrate", run: ["sh", "-c", script], ...more }] }));
  const first = machine.start(["apply", "-f", "-"], { input });
  await until(() => machine.has("/once"));
  first.child.kill("SIGKILL");
  await first.result;
  return machine.start(["apply"]);
}

test("a command that outlives a killed run is waited for before it runs again", async () => {
  const machine = new Machine({ "/gate": "" });
  const second = await afterKillAmid(machine);
  await until(() => second.text.stderr.includes("Waiting for process") || second.child.exitCode !== null);
  machine.remove("/gate");
  expect((await second.result).code).toBe(0);
  expect(machine.takeLog()).toEqual(["start", "end", "start", "end"]);
  expect(machine.has(`${STATE}/running`)).toBe(false);
});

test("one that outlives its timeout too is ended first", async () => {
  const machine = new Machine({ "/gate": "" });
  const second = await afterKillAmid(machine, { timeout: "4s" });
  const [, pid] = /Waiting for process (\d+)/.exec((await second.result).stderr);
  expect(machine.takeLog()).toEqual(["start", "start", "end"]);
  expect(spawnSync("grep", ["-s", "^State:.[^Z]", `/proc/${pid}/status`]).status).not.toBe(0);
});
