import type { Halt, PoolCounts, Rollout } from "../../model/pool.ts";
import { admit } from "./admit.ts";
import { afterTrial, canariesAfterHalt, canariesFound, soakDeadline, soakEnd } from "./canary.ts";
import { conditionsOf, countsOf, type Verdict } from "./conditions.ts";
import { currentPlan, isStopped, type Member, type PoolFacts, withWayBack, withWaysBack } from "./facts.ts";
import { unwellOf } from "./readiness.ts";
import { haltBy, nextPhase } from "./slots.ts";
import { standingOf, type Standing } from "./standing.ts";

export interface Decision {
  rollout: Rollout;
  conditions: Verdict[];
  counts: PoolCounts;
  standings: Standing[];
  /** When time alone may next change it. */
  wakeAt: number;
}

/** From a pool and its machines, who goes next and what the conditions are. */
export function decide(given: PoolFacts): Decision {
  const byName = new Map(given.members.map((member) => [member.name, member]));
  const tried = afterTrial(withAnswers(carriedOver(byName, given), byName, given), byName, given);
  const facts = withWaysBack(given, tried);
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

/** Where each machine stands in the rollout as it is stored, for those who only look. */
export function review(given: PoolFacts): Standing[] {
  const rollout = given.before ?? { version: 1, id: "", slots: [], canaries: [], proven: false };
  const facts = withWaysBack(given, rollout);
  const { gates } = admit(rollout, facts);
  const slots = new Map(rollout.slots.map((slot) => [slot.machine, slot]));
  return facts.members.map((member) => {
    const gate = gates.get(member.name) ?? (currentPlan(member) && "pace");
    return standingOf(member, slots.get(member.name), gate, rollout, facts);
  });
}

/** Slots outlast a new revision, whatever revision they are for. So do canaries, which still run what is unproven. */
function carriedOver(byName: ReadonlyMap<string, Member>, facts: PoolFacts): Rollout {
  const { before, rolloutId } = facts;
  const id = rolloutId ?? before?.id ?? "";
  if (before === undefined)
    return { version: 1, id, slots: [], canaries: canariesFound(facts), proven: false };
  const rollout =
    before.id === id ? before : { ...before, id, soakingSince: undefined, passed: undefined, proven: false };
  const { halt } = rollout;
  if (halt === undefined || !isLifted(halt, byName.get(halt.machine), facts)) return rollout;
  return { ...rollout, halt: undefined, passed: undefined, canaries: canariesAfterHalt(rollout, byName) };
}

/** By a resume, by modules that may be the fix, or by new values for the machine that failed. Never by a machine coming or going. */
function isLifted(halt: Halt, failed: Member | undefined, facts: PoolFacts): boolean {
  const { spec, modulesDigest, repeatsFailure } = facts;
  const differs = (now: string | undefined, then: string | undefined): boolean =>
    now !== undefined && now !== then;
  const isNew = differs(modulesDigest, halt.modules) || differs(failed?.target, halt.revision);
  return differs(spec.resumed, halt.resumed) || (isNew && !repeatsFailure);
}

function withAnswers(rollout: Rollout, byName: ReadonlyMap<string, Member>, facts: PoolFacts): Rollout {
  // A machine that was deleted frees its slot, even if another now has its name.
  const held = rollout.slots.flatMap((slot) => {
    const member = byName.get(slot.machine);
    return member?.uid === slot.uid ? { slot, member: withWayBack(member, rollout) } : [];
  });
  const halts = [
    rollout.halt ?? [],
    held.flatMap(({ slot, member }) => haltBy(slot, member, facts) ?? []),
  ].flat();
  const halt = halts.find(({ soakFailedAt }) => soakFailedAt) ?? halts[0];
  const halted = { ...rollout, halt };
  const slots = held.flatMap(
    ({ slot, member }) => nextPhase(slot, member, facts, isStopped(member, true, halted, facts.spec)) ?? [],
  );
  return { ...halted, slots };
}
