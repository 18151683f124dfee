import type { Halt, PoolCounts, Rollout } from "../model/pool.ts";
import { admit } from "./admit.ts";
import { afterTrial, soakEnd } from "./canary.ts";
import { conditionsOf, countsOf, type Verdict } from "./conditions.ts";
import { currentPlan, type Member, type PoolFacts } from "./facts.ts";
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
export function decide(facts: PoolFacts): Decision {
  const { members, now } = facts;
  const byName = new Map(members.map((member) => [member.name, member]));
  const settled = withAnswers(carriedOver(byName, facts), byName, facts);
  const { rollout, gates } = admit(afterTrial(settled, byName, facts), facts);

  const slots = new Map(rollout.slots.map((slot) => [slot.machine, slot]));
  const standingsOf = (chosen: Member[]): Standing[] =>
    chosen.map((member) =>
      standingOf(member, slots.get(member.name), gates.get(member.name), rollout, facts),
    );
  const standings = standingsOf(members.filter(({ hasLeft }) => !hasLeft));
  const leavers = standingsOf(members.filter(({ hasLeft, name }) => hasLeft && slots.has(name)));
  const times = [
    soakEnd(rollout, facts),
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
export function review(facts: PoolFacts): Standing[] {
  const rollout = facts.before ?? { version: 1, id: "", slots: [], canaries: [], proven: false };
  const { gates } = admit(rollout, facts);
  const slots = new Map(rollout.slots.map((slot) => [slot.machine, slot]));
  return facts.members.map((member) => {
    const gate = gates.get(member.name) ?? (currentPlan(member) && "pace");
    return standingOf(member, slots.get(member.name), gate, rollout, facts);
  });
}

/** Slots outlast a new revision, whatever revision they are for. */
function carriedOver(byName: ReadonlyMap<string, Member>, facts: PoolFacts): Rollout {
  const { before, rolloutId } = facts;
  const id = rolloutId ?? before?.id ?? "";
  const rollout: Rollout =
    before?.id === id
      ? before
      : { version: 1, id, slots: before?.slots ?? [], canaries: [], proven: false, halt: before?.halt };
  const { halt, canaries } = rollout;
  if (halt === undefined || !isLifted(halt, byName.get(halt.machine), facts)) return rollout;
  return { ...rollout, halt: undefined, canaries: canaries.filter((name) => name !== halt.machine) };
}

/** By a resume, by other modules, or by new values for the machine that failed. Never by a machine coming or going. */
function isLifted(halt: Halt, failed: Member | undefined, { spec, modulesDigest }: PoolFacts): boolean {
  const differs = (now: string | undefined, then: string | undefined): boolean =>
    now !== undefined && now !== then;
  return (
    differs(spec.resumed, halt.resumed) ||
    differs(modulesDigest, halt.modules) ||
    differs(failed?.target, halt.revision)
  );
}

function withAnswers(rollout: Rollout, byName: ReadonlyMap<string, Member>, facts: PoolFacts): Rollout {
  // A machine that was deleted frees its slot, even if another now has its name.
  const held = rollout.slots.flatMap((slot) => {
    const member = byName.get(slot.machine);
    return member?.uid === slot.uid ? { slot, member } : [];
  });
  const halt = rollout.halt ?? held.map(({ slot, member }) => haltBy(slot, member, facts)).find(Boolean);
  const isStopped = facts.spec.paused || halt !== undefined;
  return {
    ...rollout,
    halt,
    slots: held.flatMap(({ slot, member }) => nextPhase(slot, member, facts, isStopped) ?? []),
  };
}
