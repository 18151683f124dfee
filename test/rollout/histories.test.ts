import assert from "node:assert";
import fc from "fast-check";
import { expect, test } from "vitest";
import { decide, SPEC, World } from "./world.ts";

const RUNS = { seed: 6, numRuns: 150 };
const LEVELS = ["none", "reload", "restart", "cutover"];

const settings = fc.record({
  size: fc.integer({ min: 1, max: 7 }),
  limit: fc.integer({ min: 1, max: 3 }),
  hasNodes: fc.boolean(),
  canary: fc.option(
    fc.record({ machines: fc.integer({ min: 1, max: 2 }), soak: fc.constantFrom(0, 20_000) }),
    { nil: undefined },
  ),
});
const worldOf = ({ size, limit, hasNodes, canary }) =>
  new World(size, { maxUnavailable: limit, canary }, hasNodes);

const ACTS = {
  control: (world) => world.control(),
  crash: (world) => world.control(false),
  work: (world, machine) => world.work(machine),
  allWork: (world) => world.machines.forEach((machine) => world.work(machine)),
  publish: (world, _machine, pick) => world.publish(LEVELS[pick % 4], pick % 5 === 0),
  pass: (world, _machine, pick) => world.pass(pick * 2000),
  partition: (_world, machine) => (machine.isAlive = !machine.isAlive),
  lag: (_world, machine) => (machine.heard = machine.heard ? undefined : machine.report),
  pause: (world) => (world.spec = { ...world.spec, paused: !world.spec.paused }),
  resume: (world, _machine, pick) => (world.spec = { ...world.spec, resumed: `${world.now} ${pick}` }),
  cordon: (_world, machine) =>
    machine.node && !machine.node.cordon && (machine.node = { ...machine.node, cordon: "theirs" }),
};
const act = fc.oneof(
  { weight: 5, arbitrary: fc.constantFrom("control", "work", "allWork") },
  { weight: 1, arbitrary: fc.constantFrom(...Object.keys(ACTS)) },
);

function runToEnd(world, each = () => undefined) {
  for (let round = 0, still = 0; round < 200 && still < 4; round++) {
    world.pass(5000);
    world.control();
    each();
    for (const machine of world.machines) world.work(machine);
    still = world.phase() === "Updating" ? 0 : still + 1;
  }
}

test("whatever happens, the budget holds, nobody's cordon is lifted, and a good revision then reaches every machine", () => {
  let mostDown = 0;
  fc.assert(
    fc.property(
      settings,
      fc.array(fc.tuple(act, fc.nat(99)), { minLength: 60, maxLength: 200, size: "max" }),
      (given, history) => {
        const world = worldOf(given);
        const cordoned = new Set();
        world.publish("restart");
        for (const [name, pick] of history) {
          ACTS[name](world, world.machines[pick % given.size], pick);
          for (const machine of world.machines) if (machine.node?.cordon === "theirs") cordoned.add(machine);
          // One that was down already costs nothing more.
          const down = world.disrupted().filter((machine) => !cordoned.has(machine));
          mostDown = Math.max(mostDown, down.length);
          assert(down.length <= given.limit, "the budget is exceeded");
          assert.match(world.phase(), /^(Updating|Updated|Stalled)$/);
          assert(
            [...cordoned].every(({ node }) => node.cordon === "theirs"),
            "a cordon was lifted",
          );
        }
        for (const machine of world.machines)
          Object.assign(
            machine,
            { isAlive: true, heard: undefined },
            cordoned.has(machine) && { node: { ...machine.node, cordon: undefined } },
          );
        world.spec = { ...world.spec, paused: false };
        world.publish("restart");
        runToEnd(world);
        expect([world.phase(), world.rollout.slots, world.disrupted()]).toEqual(["Updated", [], []]);
      },
    ),
    RUNS,
  );
  expect(mostDown).toBe(3);
});

test("an untroubled rollout is Updating from its start to its end, in any order of events", () => {
  fc.assert(
    fc.property(
      settings,
      fc.constantFrom(...LEVELS),
      fc.array(fc.nat(99), { maxLength: 60 }),
      (given, level, order) => {
        const world = worldOf(given);
        const phases = [];
        const note = () => phases.at(-1) === world.phase() || phases.push(world.phase());
        world.publish(level);
        for (const pick of order) {
          world.control();
          note();
          world.work(world.machines[pick % given.size]);
        }
        runToEnd(world, note);
        expect(phases).toEqual(["Updating", "Updated"]);
      },
    ),
    { ...RUNS, numRuns: 150 },
  );
});

test("a bad revision is tried by no more machines than the canary, or else the budget", () => {
  fc.assert(
    fc.property(settings, fc.constantFrom(...LEVELS), (given, level) => {
      const world = worldOf(given);
      world.publish(level, true);
      runToEnd(world);
      const tried = world.machines.filter(({ report }) => report.grant?.phase === "Failed").length;
      expect(tried).toBeGreaterThan(0);
      expect(tried).toBeLessThanOrEqual(Math.min(given.limit, given.canary?.machines ?? Infinity));
      expect(world.decision.conditions[2]).toMatchObject({ status: "True", reason: "Halted" });
    }),
    { ...RUNS, numRuns: 100 },
  );
});

test("a fix reaches a machine whose Node an earlier revision left down", () => {
  const world = new World(2, {}, true);
  const [first] = world.machines;
  world.publish("cutover");
  runToEnd(world, () => first.report.grant && (first.node = { ...first.node, trouble: "NotReady" }));
  expect([world.phase(), world.rollout.slots[0].phase]).toEqual(["Stalled", "Returning"]);
  world.publish("restart");
  runToEnd(world);
  expect(world.machines.map(({ report }) => report.applied)).toEqual(["r2", "r0"]);
});

test("a halt outlasts a machine's coming or going, and the removal of spec.resumed", () => {
  const world = new World(3, { resumed: "once" }, false);
  world.publish("restart", true);
  runToEnd(world);
  const facts = world.facts();
  const { rollout } = decide({
    ...facts,
    rolloutId: "other members",
    members: facts.members.slice(1),
    spec: SPEC,
  });
  expect([rollout.halt.machine, rollout.slots]).toEqual([world.machines[0].name, []]);
  expect(decide({ ...facts, spec: { ...SPEC, resumed: "twice" } }).rollout.halt).toBeUndefined();
});
