import fc from "fast-check";
import { expect, test } from "vitest";
import { decide } from "../../src/fleet/rollout/index.ts";
import { planAt, SPEC, START } from "./world.ts";

const ago = (ms) => new Date(START - ms).toISOString();
const waiting = (state) => [{ name: "app", state, reason: state, message: "because" }];
const behind = { offered: "new", applied: "old", modules: [] };
const slot = (phase, since, more = {}) => ({
  phase,
  since: ago(since),
  number: 1,
  revision: "new",
  plan: "plan",
  level: "restart",
  ...more,
});

/** Each way that a machine can stand, and what the interface says of it. */
const PROGRESS = {
  updated: { report: { offered: "new", applied: "new", modules: [] }, isUpdated: true },
  drifted: {
    report: { offered: "new", applied: "new", modules: waiting("Drifted") },
    isUpdated: true,
    degraded: "Drifted",
  },
  offered: {
    report: { offered: "old", applied: "old", modules: [] },
    offeredAt: START - 1000,
    handsOver: true,
  },
  deaf: {
    report: { offered: "old", applied: "old", modules: [] },
    offeredAt: START - 3_600_000,
    stall: "AgentUnreachable",
  },
  planned: { report: { ...behind, plan: planAt("restart") }, wants: "restart" },
  reloads: { report: { ...behind, plan: planAt("reload") }, wants: "reload" },
  cutsOver: { report: { ...behind, plan: planAt("cutover") }, stall: "AwaitingApproval" },
  held: { report: { ...behind, modules: waiting("Held") }, stall: "Held" },
  blocked: { report: { ...behind, modules: waiting("Blocked") }, stall: "Blocked" },
  driftedBehind: {
    report: { ...behind, modules: waiting("Drifted") },
    stall: "Drifted",
    degraded: "Drifted",
  },
  failed: { report: { ...behind, modules: waiting("Failed") }, stall: "Blocked", degraded: "ApplyFailed" },
  twoPools: { report: behind, otherPools: ["other"], stall: "Blocked" },
  unrendered: {
    report: behind,
    target: undefined,
    renderFailure: "a value is missing",
    stall: "RenderFailed",
    degraded: "RenderFailed",
  },
  applying: {
    report: { ...behind, grant: { number: 1, revision: "new", phase: "Applying" } },
    slot: slot("Granted", 1000),
    moves: true,
  },
};
const HEALTH = {
  well: {},
  Cordoned: { node: { cordon: "theirs" } },
  DiskPressure: { node: { trouble: "DiskPressure" } },
  NetworkUnavailable: { node: { trouble: "NetworkUnavailable" } },
  NotReady: { node: { trouble: "NotReady" } },
  AgentUnreachable: { aliveUntil: START - 1 },
};

const machine = fc.record({
  progress: fc.oneof(fc.constant("updated"), fc.constantFrom(...Object.keys(PROGRESS))),
  health: fc.oneof(
    { weight: 3, arbitrary: fc.constant("well") },
    { weight: 1, arbitrary: fc.constantFrom(...Object.keys(HEALTH)) },
  ),
});
const rarely = fc.nat(7).map((pick) => pick === 3);
const pool = fc.record({
  machines: fc.array(machine, { maxLength: 5 }),
  limit: fc.integer({ min: 1, max: 2 }),
  paused: rarely,
  halted: rarely,
  unrendered: rarely,
});

function factsOf({ machines, limit, paused, halted, unrendered }) {
  const members = machines.map(({ progress, health }, index) => ({
    name: `m${index}`,
    uid: `m${index}`,
    target: "new",
    aliveUntil: START + 1000,
    ...PROGRESS[progress],
    ...HEALTH[health],
    ...(unrendered && { target: undefined }),
  }));
  const slots = members.flatMap((member) =>
    member.slot ? { ...member.slot, machine: member.name, uid: member.uid } : [],
  );
  const halt = halted ? { machine: "gone", revision: "new", message: "it failed" } : undefined;
  return {
    spec: { ...SPEC, maxUnavailable: limit, paused, allow: "restart" },
    ...(unrendered ? { renderFailure: "a module is bad" } : { rolloutId: "id" }),
    before: { version: 1, id: "id", slots, canaries: [], proven: true, halt },
    members,
    now: START,
  };
}

/** The table of conditions, worked out from the labels above and not from the code under test. */
function expected({ machines, limit, paused, halted, unrendered }) {
  const all = machines.map(({ progress, health }) => ({
    ...PROGRESS[progress],
    health,
    isLive: health !== "AgentUnreachable",
  }));
  const isStopped = paused || halted || unrendered;
  const down = all.filter(({ health, slot: own }) => health !== "well" || own).length;
  const canGo = ({ wants, health }) =>
    wants === "reload" || (wants === "restart" && (health !== "well" || down < limit));
  const isUpdating = all.some(
    (each) => each.isLive && (each.moves || (!isStopped && (each.handsOver || canGo(each)))),
  );
  const isUpdated = !unrendered && all.every((each) => each.isUpdated);
  const own = all
    .filter((each) => !each.isUpdated)
    .flatMap(({ stall, wants, isLive }) => [
      stall,
      !isLive && "AgentUnreachable",
      wants && "BudgetExhausted",
    ]);
  return {
    phase: isUpdating ? "Updating" : isUpdated ? "Updated" : "Stalled",
    stalls: [unrendered && "RenderFailed", halted && "Halted", paused && "Paused", ...own],
    degraded: [unrendered && "RenderFailed", ...all.map(({ degraded }) => degraded)].filter(Boolean),
    unready:
      all.length === 0
        ? ["NoMachines"]
        : all.map(({ health }) => health).filter((health) => health !== "well"),
  };
}

test("each condition is true exactly when the table says, for a cause that is really there", () => {
  const seen = new Set();
  fc.assert(
    fc.property(pool, (given) => {
      const { conditions, rollout, counts } = decide(factsOf(given));
      const { Stalled, Degraded, Ready } = Object.fromEntries(conditions.map((each) => [each.type, each]));
      const wanted = expected(given);
      expect(conditions.slice(0, 3).flatMap(({ type, status }) => (status === "True" ? type : []))).toEqual([
        wanted.phase,
      ]);
      if (wanted.phase === "Stalled") expect(wanted.stalls).toContain(Stalled.reason);
      expect(Degraded.status === "True").toBe(wanted.degraded.length > 0);
      if (Degraded.status === "True") expect(wanted.degraded).toContain(Degraded.reason);
      const unready = [
        ...wanted.unready,
        ...(rollout.slots.some(({ level }) => level === "restart") ? ["Disrupted"] : []),
      ];
      expect(Ready.status === "False").toBe(unready.length > 0);
      if (Ready.status === "False") expect(unready).toContain(Ready.reason);
      if (Ready.status === "False" && Ready.reason !== "NoMachines") expect(Ready.message).toMatch(/^m\d/);
      expect(counts.readyMachineCount + counts.unavailableMachineCount).toBe(given.machines.length);
      for (const { type, status, reason } of [Stalled, Degraded, Ready])
        if ((type === "Ready") !== (status === "True")) seen.add(`${type}:${reason}`);
    }),
    { seed: 6, numRuns: 3000 },
  );
  // DrainBlocked needs a history, and is below.
  expect(seen.size).toBe(9 + 3 + 7);
});

test("a drain is Updating until its deadline, and then names what blocks it", () => {
  const phaseAfter = (ms) => {
    const member = {
      name: "m",
      uid: "m",
      target: "new",
      aliveUntil: START + 1,
      report: { ...behind, plan: planAt("cutover") },
      node: { cordon: "ours" },
      podsLeft: ["pod a/b"],
    };
    const slots = [slot("Draining", ms, { machine: "m", uid: "m", level: "cutover", drains: true })];
    const { conditions } = decide({
      spec: SPEC,
      rolloutId: "id",
      before: { id: "id", slots, canaries: [], proven: true },
      members: [member],
      now: START,
    });
    return conditions.find(({ status }) => status === "True");
  };
  expect(phaseAfter(SPEC.drainTimeout - 1000)).toMatchObject({ type: "Updating", reason: "Draining" });
  expect(phaseAfter(SPEC.drainTimeout)).toMatchObject({
    type: "Stalled",
    reason: "DrainBlocked",
    message: "m: the Node still has pod a/b",
  });
});

test("a paused pool warns of a certificate whose renewal it holds back", () => {
  const certificate = { due: ago(1), expires: "2030-01-31T00:00:00Z" };
  const member = {
    name: "m",
    uid: "m",
    target: "new",
    aliveUntil: START + 1,
    report: { ...behind, certificate, plan: planAt("reload") },
  };
  const { conditions } = decide({
    spec: { ...SPEC, paused: true },
    rolloutId: "id",
    members: [member],
    now: START,
  });
  expect(conditions[2]).toMatchObject({
    reason: "Paused",
    message: expect.stringContaining("m keeps a certificate that expires at 2030-01-31"),
  });
});
