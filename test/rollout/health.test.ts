// Histories in which machines fail their health at any time, and people pause, resume and roll back.
import fc from "fast-check";
import { expect, test } from "vitest";
import { Judge } from "./judge.ts";
import { decide, World } from "./world.ts";

const SOAK_MS = 20_000;
const LEVELS = ["none", "reload", "restart", "cutover"];
const RUNS = { seed: 7, numRuns: 500 };

const settings = fc.record({
  size: fc.integer({ min: 1, max: 5 }),
  limit: fc.constantFrom(1, 1, 2, 3),
  hasNodes: fc.boolean(),
  canary: fc.constantFrom(
    undefined,
    { machines: 1, soak: 0 },
    { machines: 1, soak: SOAK_MS },
    { machines: 1, soak: SOAK_MS },
    { machines: 2, soak: SOAK_MS },
  ),
});

/** Each is given the run, one of its machines, and a number below 100. */
const ROUTINE = {
  control: ({ world, judge }) => {
    world.control();
    judge.controlled();
  },
  work: ({ world, judge }, machine) => {
    world.work(machine);
    judge.worked(machine);
  },
  pass: ({ world }, _machine, pick) => world.pass(pick * 150),
  round: (run, _machine, pick) => {
    for (const machine of run.world.machines) act(run, "work", machine);
    act(run, "pass", undefined, pick % 50);
    act(run, "control");
  },
};
const EVENTS = {
  publish: ({ world }, _machine, pick) => world.publish(LEVELS[pick % 4], pick % 7 === 0),
  publishLateFailure: ({ world }, _machine, pick) =>
    world.publish(LEVELS[pick % 4], false, (pick * SOAK_MS) / 100),
  sicken: (_run, machine) => (machine.isSick = !machine.isSick),
  partition: (_run, machine) => (machine.isAlive = !machine.isAlive),
  recover: ({ world }) => world.machines.forEach((machine) => Object.assign(machine, HEALTHY)),
  jam: (_run, machine) => Object.assign(machine, { isStuck: true, wasStuck: true }),
  pause: ({ world }) => (world.spec = { ...world.spec, paused: true }),
  resume: ({ world, judge }) => {
    if (world.rollout.halt?.soakFailedAt) judge.reached.add("a resume after a failed soak");
    if (world.spec.paused && world.rollout.soakingSince) judge.reached.add("a pause amid a soak");
    world.spec = { ...world.spec, paused: false, resumed: `${world.spec.resumed}+` };
  },
  rollBack: ({ world, judge }) => {
    if (world.rollout.soakingSince) judge.reached.add("a rollback amid a soak");
    if (world.rollout.halt) judge.reached.add("a rollback of a halt");
    world.rollBack();
  },
};
const HEALTHY = { isSick: false, isAlive: true, isStuck: false };

const steps = fc.array(
  fc.tuple(
    fc.oneof(
      { weight: 4, arbitrary: fc.constantFrom("round", "round", ...Object.keys(ROUTINE)) },
      {
        weight: 1,
        arbitrary: fc.constantFrom("resume", "recover", "publishLateFailure", ...Object.keys(EVENTS)),
      },
    ),
    fc.nat(99),
    fc.nat(99),
  ),
  { maxLength: 120, size: "max" },
);

function act(run, name, machine?, pick?) {
  (ROUTINE[name] ?? EVENTS[name])(run, machine, pick);
  run.judge.check();
}

/** Gives what the history reached, and throws where the judge objects. */
function play({ size, limit, hasNodes, canary }, history, { decider, ...agents } = {}) {
  const world = Object.assign(new World(size, { maxUnavailable: limit, canary }, hasNodes, decider), agents);
  const run = { world, judge: new Judge(world) };
  for (const [name, which, pick] of history) act(run, name, world.machines[which % size], pick);
  act(run, "recover");
  world.spec = { ...world.spec, paused: false };
  for (let round = 0, still = 0; still < 6; round++) {
    expect(round, "the pool never comes to rest").toBeLessThan(200);
    act(run, "round", undefined, 49);
    still = world.phase() === "Updating" ? 0 : still + 1;
  }
  run.judge.settled();
  return run.judge.reached;
}

test("no more than the budget is taken down, a failed soak goes back, and a pool with a failing machine is not Ready", () => {
  const counts = {};
  fc.assert(
    fc.property(settings, steps, (given, history) => {
      for (const name of play(given, history)) counts[name] = (counts[name] ?? 0) + 1;
    }),
    RUNS,
  );
  expect(
    Object.keys(counts)
      .filter((name) => counts[name] >= 3)
      .toSorted(),
  ).toEqual([
    "a canary that goes back",
    "a pause amid a soak",
    "a resume after a failed soak",
    "a revision that breaks a machine",
    "a rollback amid a soak",
    "a rollback of a halt",
    "a soak that is bound to fail",
    "an update beside a failing machine",
  ]);
});

const withBefore = (change) => ({
  decider: (facts) =>
    decide({ ...facts, before: facts.before && { ...facts.before, ...change(facts.before, facts) } }),
});
const withReports = (change) => ({
  decider: (facts) =>
    decide({
      ...facts,
      members: facts.members.map((member) => ({
        ...member,
        report: { ...member.report, ...change(member.report, facts) },
      })),
    }),
});

const PLANTED = {
  "only a canary checks its health": [
    { checksHealth: ({ orders }) => orders.soak },
    /Ready while|beyond the budget/,
  ],
  "a failed soak stays where it is": [
    withReports(() => ({ previous: undefined })),
    /is left on|by our doing/,
  ],
  "a resume forgets the canaries": [
    withBefore(({ halt }, { spec }) => halt && halt.resumed !== spec.resumed && { canaries: [] }),
    /is left on|by our doing/,
  ],
  "a new revision forgets the canaries": [
    withBefore(({ id }, { rolloutId }) => id !== rolloutId && { canaries: [] }),
    /is left on|by our doing/,
  ],
  "the last machine needs no soak": [
    withBefore(
      (_before, { members }) =>
        members.every(({ target, report }) => report.applied === target) && { proven: true },
    ),
    /is left on|by our doing/,
  ],
  "time alone passes a soak": [
    withReports((_report, { before }) => ({ soak: { since: before?.soakingSince, passed: true } })),
    /is left on|by our doing/,
  ],
  "a reload goes on whatever it breaks": [
    withBefore((_before, { members }) => ({ unwell: members.map(({ name }) => ({ machine: name })) })),
    /spreads|by our doing/,
  ],
};

test.each(Object.entries(PLANTED))("the judge notices if %s", (_name, [fault, objection]) => {
  const property = fc.property(settings, steps, (given, history) => void play(given, history, fault));
  const { errorInstance } = fc.check(property, { ...RUNS, endOnFailure: true });
  expect(errorInstance?.message).toMatch(objection);
});

test("a canary that is deleted amid its soak is replaced, and the soak begins again", () => {
  const world = new World(3, { canary: { machines: 1, soak: SOAK_MS } }, false);
  const run = { world, judge: new Judge(world) };
  const rounds = (count) => Array.from({ length: count }, () => act(run, "round", undefined, 20));
  world.publish("restart");
  rounds(9);
  const [canary] = world.machines.splice(0, 1);
  expect([canary.runs, world.rollout.canaries]).toEqual(["r1", [canary.name]]);
  rounds(9);
  expect(world.machines.map(({ runs }) => runs)).toEqual(["r1", "r0"]);
  rounds(9);
  expect(world.phase()).toBe("Updated");
});

test("more canaries than the budget soak in turns, and the rest wait for the last of them", () => {
  const world = new World(4, { canary: { machines: 2, soak: SOAK_MS } }, false);
  const run = { world, judge: new Judge(world) };
  const updatedAt = new Map();
  world.publish("restart");
  for (let round = 0; round < 100; round++) {
    act(run, "round", undefined, 10);
    for (const { name, runs } of world.machines)
      if (runs === "r1" && !updatedAt.has(name)) updatedAt.set(name, world.now);
  }
  const times = [...updatedAt.values()];
  expect(times.slice(1).map((at, index) => at - times[index] >= SOAK_MS)).toEqual([true, true, false]);
});
