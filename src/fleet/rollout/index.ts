import type { Halt, PoolCounts, Rollout } from "#model/pool.ts";
import { admit } from "./admit.ts";
import { advanceTrial, canariesAfterHalt, findCanaries, soakDeadline, soakEnd } from "./canary.ts";
import { conditionsOf, countsOf, type NewCondition } from "./conditions.ts";
import { currentPlan, withRevert, withReverts, type Member, type PoolFacts } from "./facts.ts";
import { unwellOf } from "./readiness.ts";
import { haltOnFailure, nextPhase } from "./slots.ts";
import { standingOf, type Standing } from "./standing.ts";

export interface Decision {
  rollout: Rollout;
  conditions: NewCondition[];
  counts: PoolCounts;
  standings: Standing[];
  /** When to decide again, even if nothing is reported. */
  wakeAt: number;
}

/** Decides which machines go next, and what the pool's conditions are. */
export function decide(given: PoolFacts): Decision {
  const byName = new Map(given.members.map((member) => [member.name, member]));
  const tried = advanceTrial(advanceSlots(carryOver(byName, given), byName, given), byName, given);
  const facts = withReverts(given, tried);
  const { members, now } = facts;
  const { rollout, gates } = admit({ ...tried, unwell: unwellOf(tried, facts) }, facts);

  const slots = new Map(rollout.slots.map((slot) => [slot.machine, slot]));
  const standingsOf = (chosen: Member[]): Standing[] =>
    chosen.map((member) =>
      standingOf(member, slots.get(member.name), gates.get(member.name), rollout, facts),
    );
  const standings = standingsOf(members.filter(({ hasLeft }) => !hasLeft));
  const leavers = standingsOf(members.filter(({ hasLeft, name }) => hasLeft && slots.has(name)));
  const times = [
    soakEnd(rollout, facts),
    soakDeadline(rollout, facts),
    ...members.map(({ aliveUntil }) => aliveUntil),
    ...members.map(({ report }) => report?.certificate && Date.parse(report.certificate.due)),
    ...[...standings, ...leavers].map(({ moving }) => moving?.until),
  ];
  return {
    rollout,
    conditions: conditionsOf(standings, leavers, rollout, facts),
    counts: countsOf(standings),
    standings,
    wakeAt: times.reduce(
      (first: number, at) => (at !== undefined && at > now ? Math.min(first, at) : first),
      Infinity,
    ),
  };
}

/** Where each machine stands in the stored rollout, for commands that only read. */
export function review(given: PoolFacts): Standing[] {
  const rollout = given.before ?? { version: 1, id: "", slots: [], canaries: [], proven: false };
  const facts = withReverts(given, rollout);
  const { gates } = admit(rollout, facts);
  const slots = new Map(rollout.slots.map((slot) => [slot.machine, slot]));
  return facts.members.map((member) => {
    const gate = gates.get(member.name) ?? (currentPlan(member) && "pace");
    return standingOf(member, slots.get(member.name), gate, rollout, facts);
  });
}

/** Slots and canaries carry over to a new revision, since their machines may still run the old one. */
function carryOver(byName: ReadonlyMap<string, Member>, facts: PoolFacts): Rollout {
  const { before, rolloutId } = facts;
  const id = rolloutId ?? before?.id ?? "";
  if (before === undefined)
    return { version: 1, id, slots: [], canaries: findCanaries(facts), proven: false };
  const rollout =
    before.id === id ? before : { ...before, id, soakingSince: undefined, passed: undefined, proven: false };
  const { halt } = rollout;
  if (halt === undefined || !isLifted(halt, byName.get(halt.machine), facts)) return rollout;
  return { ...rollout, halt: undefined, passed: undefined, canaries: canariesAfterHalt(rollout, byName) };
}

/** A resume, changed modules or new values for the failed machine lift a halt. Joining or leaving never does. */
function isLifted(halt: Halt, failed: Member | undefined, facts: PoolFacts): boolean {
  const { spec, modulesDigest, repeatsFailure } = facts;
  const differs = (now: string | undefined, then: string | undefined): boolean =>
    now !== undefined && now !== then;
  const isNew = differs(modulesDigest, halt.modules) || differs(failed?.target, halt.revision);
  return differs(spec.resumed, halt.resumed) || (isNew && !repeatsFailure);
}

function advanceSlots(rollout: Rollout, byName: ReadonlyMap<string, Member>, facts: PoolFacts): Rollout {
  // A machine that was deleted frees its slot, even if another now has its name.
  const held = rollout.slots.flatMap((slot) => {
    const member = byName.get(slot.machine);
    return member?.uid === slot.uid ? { slot, member: withRevert(member, rollout) } : [];
  });
  const halts = [
    rollout.halt ?? [],
    held.flatMap(({ slot, member }) => haltOnFailure(slot, member, facts) ?? []),
  ].flat();
  const halt = halts.find(({ soakFailedAt }) => soakFailedAt) ?? halts[0];
  const halted = { ...rollout, halt };
  const slots = held.flatMap(({ slot, member }) => nextPhase(slot, member, halted, facts) ?? []);
  return { ...halted, slots };
}
