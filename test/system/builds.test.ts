// A command builds what a service runs. The service's health decides whether the release stays.
import { expect, test } from "vitest";
import { module, statesOf } from "../support/documents.ts";
import { traced, withFaults } from "../support/faults.ts";
import { Machine } from "../support/machine.ts";

const sh = (script) => ["sh", "-c", script];
const reads = [{ path: "/src" }];
const build = { name: "build", run: sh("echo build $(cat src) >> log; ! grep -q FAIL src && cp src out") };
const declared = { ...build, reads, writes: ["/out"] };
const migrate = { name: "migrate", run: sh("echo migrate $(cat running) >> log"), reads, after: "web" };
const loading = (verb) => sh(`cp out running; echo ${verb} $(cat out) >> log`);
const web = {
  name: "web",
  commands: { restart: loading("restart"), reload: loading("reload") },
  reads: [{ path: "/out" }],
  health: { command: sh("! grep -q SICK running"), timeout: "200ms" },
};
const release = (content, commands, service = web, files = []) =>
  module("web", { files: [{ path: "/src", content }, ...files], commands, services: [service] });

async function applied(machine, documents, code = 0) {
  const result = await machine.apply(documents);
  expect(result.code, result.output).toBe(code);
  return { ...result, log: machine.takeLog() };
}

async function serving(...rest) {
  const machine = new Machine({ "/out": "v0", "/running": "v0" });
  await applied(machine, release("v1", ...rest));
  return machine;
}

test("a reader of declared writes is verified before the later commands, and undone with the rest", async () => {
  const commands = [declared, migrate];
  const machine = await serving(commands);
  const good = await applied(machine, release("v2", commands));
  expect([good.log, good.json.warnings]).toEqual([["build v2", "restart v2", "migrate v2"], []]);
  for (let tries = 0; tries < 2; tries++) {
    const sick = await applied(machine, release("SICK", commands), 1);
    expect(sick.log).toEqual(["build SICK", "restart SICK", "build v2", "restart v2"]);
    expect([statesOf(sick), machine.read("/src")]).toEqual([{ web: "Failed" }, "v2"]);
  }
  const broken = await applied(machine, release("FAIL", commands), 1);
  expect([broken.log, broken.json.leftovers ?? []]).toEqual([["build FAIL", "build v2"], []]);
  expect((await applied(machine, release("v2", commands))).log).toEqual([]);
});

test("the module's own reload becomes a restart only if the output changes", async () => {
  const service = { ...web, reads: [...web.reads, { path: "/conf", onChange: "reload" }] };
  const commands = [{ ...declared, run: sh("head -1 src > out") }];
  const conf = (content) => [{ path: "/conf", content }];
  const machine = await serving(commands, service, conf("1"));
  expect((await applied(machine, release("v2\n", commands, service, conf("2")))).log).toEqual(["restart v2"]);
  expect((await applied(machine, release("v2\n#", commands, service, conf("3")))).log).toEqual(["reload v2"]);
});

test("after undeclared writes, later commands wait for the restart, and the module is Failed while it is unhealthy", async () => {
  const commands = [{ ...build, reads }, migrate];
  const machine = await serving(commands);
  const good = await applied(machine, release("v2", commands));
  expect([good.log, good.json.warnings]).toEqual([["build v2", "restart v2", "migrate v2"], []]);
  expect((await applied(machine, release("SICK", commands), 1)).log).toEqual(["build SICK", "restart SICK"]);
  const again = await applied(machine, release("SICK", commands), 1);
  expect([statesOf(again), again.log]).toEqual([{ web: "Failed" }, ["restart SICK"]]);
  expect((await applied(machine, release("v3", commands))).log).toEqual([
    "build v3",
    "restart v3",
    "migrate v3",
  ]);
});

test("a first build that cannot be taken back leaves the module Failed", async () => {
  const machine = await serving([]);
  const documents = release("v1", [{ name: "build", run: sh("echo SICK > out"), writes: ["/out"] }]);
  await applied(machine, documents, 1);
  expect(statesOf(await applied(machine, documents, 1))).toEqual({ web: "Failed" });
});

test("a check with no reads is asked again when its module changes, and in the undo", async () => {
  const commands = [{ ...build, check: ["cmp", "src", "out"], writes: ["/out"] }];
  const machine = await serving(commands);
  expect((await applied(machine, release("v2", commands))).log).toEqual(["build v2", "restart v2"]);
  expect(statesOf(await machine.json("status"))).toEqual({ web: "Ready" });
  await applied(machine, release("SICK", commands), 1);
  expect(machine.read("/running")).toBe("v2");
  const other = [{ path: "/other", content: "" }];
  expect((await applied(machine, release("v2", commands, web, other))).log).toEqual([]);
});

test("a check that only asks whether the output exists is warned of, if the command has reads", async () => {
  const check = ["test", "-e", "out"];
  const planned = async (command) => (await new Machine().given("plan", release("v1", [command]))).output;
  expect(await planned({ ...declared, check })).toContain("only asks whether a path exists");
  expect(await planned({ ...build, check })).not.toContain("only asks");
});

test("killed amid an unhealthy release, it ends on the old build", async () => {
  const machine = await serving([declared]);
  const next = release("SICK", [declared]);
  const { steps } = await traced(machine.copy(), ["apply"], next);
  const kills = steps.flatMap((step, index) => (/^write .*journal/.test(step) ? index + 1 : []));
  expect(kills.length).toBeGreaterThan(8);
  await Promise.all(
    kills
      .filter((_, index) => index % 3 === 1)
      .map(async (kill) => {
        const twin = machine.copy();
        await withFaults(twin, ["apply"], next, { FAULT_KILL_AT: String(kill) });
        await applied(twin, next, 1);
        expect(
          ["/src", "/out", "/running"].map((path) => twin.read(path)),
          `kill ${kill}`,
        ).toEqual(["v1", "v1", "v1"]);
      }),
  );
});
