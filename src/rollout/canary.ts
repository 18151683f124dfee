import { timestampOf } from "../model/kube-object.ts";
import type { Rollout } from "../model/pool.ts";
import {
  failureOf,
  haltAt,
  isAlive,
  isUpdated,
  waitingModule,
  type Member,
  type PoolFacts,
} from "./facts.ts";
import { illnessOf } from "./readiness.ts";

export function mayBeCanary(member: Member, now: number): boolean {
  const { target, report, otherPools, hasLeft } = member;
  const waits = report?.offered === target && waitingModule(member) !== undefined && !report?.plan?.isWhole;
  return (
    target !== undefined &&
    !hasLeft &&
    !otherPools?.length &&
    !report?.trouble &&
    !waits &&
    isAlive(member, now)
  );
}

/** Moves the canaries' trial on. The soak is an unbroken time in which all of them are updated and well. */
export function afterTrial(rollout: Rollout, byName: ReadonlyMap<string, Member>, facts: PoolFacts): Rollout {
  const { spec, members, now } = facts;
  const behind = members.filter((member) => !member.hasLeft && !isUpdated(member));
  const proven = { ...rollout, canaries: [], soakingSince: undefined, proven: true };
  if (rollout.proven || facts.isKnownGood || (behind.length === 0 && facts.rolloutId)) return proven;
  if (spec.canary === undefined) return { ...proven, proven: false };

  const busy = new Set(rollout.slots.map(({ machine }) => machine));
  const canaries = rollout.canaries
    .flatMap((name) => byName.get(name) ?? [])
    .filter((member) => !member.hasLeft && (busy.has(member.name) || isUpdated(member)));
  const trial = { ...rollout, canaries: canaries.map(({ name }) => name), soakingSince: undefined };
  for (const member of canaries) {
    const trouble = busy.has(member.name) ? undefined : (failureOf(member) ?? member.report?.unwell);
    if (trouble === undefined) continue;
    const halt = haltAt(member, member.target ?? "", trouble, facts);
    return { ...trial, halt: rollout.halt ?? halt };
  }

  const isFull =
    canaries.length >= spec.canary.machines || !behind.some((member) => mayBeCanary(member, now));
  const areWell = canaries.every((member) => !busy.has(member.name) && !illnessOf(member, now));
  if (canaries.length === 0 || !isFull || !areWell || rollout.halt) return trial;
  // Rounded up, since a timestamp has whole seconds and the soak must not be cut short.
  const soaking = { ...trial, soakingSince: rollout.soakingSince ?? timestampOf(now + 999) };
  return spec.canary.soak === 0 || now >= soakEnd(soaking, facts)! ? proven : soaking;
}

export function soakEnd({ soakingSince }: Rollout, { spec }: PoolFacts): number | undefined {
  return soakingSince === undefined ? undefined : Date.parse(soakingSince) + (spec.canary?.soak ?? 0);
}
