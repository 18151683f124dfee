import { timestampOf } from "#model/condition.ts";
import type { SoakAnswer } from "#model/machine.ts";
import type { Rollout } from "#model/pool.ts";
import {
  ANSWER_MS,
  budgetOf,
  canRevert,
  failureOf,
  haltAt,
  hasFailedToRevert,
  isAlive,
  isUpdated,
  waitingModule,
  type Member,
  type PoolFacts,
} from "./facts.ts";
import { outageOf } from "./readiness.ts";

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

/** Advances the canaries' trial. The soak is an unbroken time in which all of them are updated and healthy. */
export function advanceTrial(
  rollout: Rollout,
  byName: ReadonlyMap<string, Member>,
  facts: PoolFacts,
): Rollout {
  const { spec, members, now, rolloutId } = facts;
  const behind = members.filter((member) => !member.hasLeft && !isUpdated(member));
  const busy = new Set(rollout.slots.map(({ machine }) => machine));
  const proven = rollout.proven || (facts.isKnownGood === true && rolloutId !== undefined);
  // Removing `canary` from the spec ends the trial. A pool that does not render may only seem to have none.
  const isCalledOff = spec.canary === undefined && rolloutId !== undefined && !rollout.halt?.soakFailedAt;
  // A machine stays a canary until a rollback has reached it, since another revision may be published first.
  const stays = (member: Member): boolean =>
    busy.has(member.name) || (isOnTrial(member, rollout) && !(proven && isUpdated(member)));
  const canaries = (isCalledOff ? [] : rollout.canaries)
    .flatMap((name) => byName.get(name) ?? [])
    .filter((member) => !member.hasLeft && stays(member));
  const trial = { ...rollout, canaries: canaries.map(({ name }) => name), soakingSince: undefined, proven };
  if (canaries.length === 0)
    return { ...trial, proven: proven || (behind.length === 0 && rolloutId !== undefined) };

  for (const member of canaries) {
    const failure = busy.has(member.name) ? undefined : soakFailureOf(member, rollout);
    if (failure === undefined) continue;
    const halt = rollout.halt ?? haltAt(member, member.target ?? "", failure, facts);
    return { ...trial, halt: { ...halt, soakFailedAt: halt.soakFailedAt ?? timestampOf(now) } };
  }

  if (proven || spec.canary === undefined || rollout.halt) return trial;
  const hasMore = behind.some((member) => mayBeCanary(member, now));
  const isFull = canaries.length >= trialSizeOf(trial, facts)! || !hasMore;
  const areWell = canaries.every(
    (member) =>
      isUpdated(member) && !busy.has(member.name) && !outageOf(member, now) && !member.report?.trouble,
  );
  if (!isFull || !areWell) return trial;
  // Rounded up, since a timestamp has whole seconds and the soak must not be cut short.
  const soaking = { ...trial, soakingSince: rollout.soakingSince ?? timestampOf(now + 999) };
  // Time alone proves nothing: a canary may have been cut off, or be about to report a failure.
  const hasPassed = canaries.every((member) => soakAnswerOf(member, soaking)?.passed);
  const isOver = spec.canary.soak === 0 || (hasPassed && now >= soakEnd(soaking, facts)!);
  if (!isOver) return soaking;
  const passed = (rollout.passed ?? 0) + canaries.length;
  const needsMore = hasMore && passed < spec.canary.machines;
  return { ...trial, canaries: [], passed: needsMore ? passed : undefined, proven: !needsMore };
}

/** How many canaries may soak at once, or undefined if none is needed. They may all fail, so the budget caps it. */
export function trialSizeOf(
  { proven, passed = 0 }: Rollout,
  { spec, members }: PoolFacts,
): number | undefined {
  if (proven || spec.canary === undefined) return undefined;
  const left = Math.max(spec.canary.machines - passed, 1);
  const limit = budgetOf(spec, members.filter(({ hasLeft }) => !hasLeft).length);
  return spec.canary.soak === 0 ? left : Math.min(left, limit);
}

/** Whether it runs an unproven revision: this one, or an earlier one whose trial was cut short. */
function isOnTrial(member: Member, { halt }: Rollout): boolean {
  const { target, report } = member;
  if (isUpdated(member)) return true;
  if (report?.previous === undefined) return target === undefined;
  return halt !== undefined || canRevert(member);
}

/** A canary with a newer revision still to try has not failed, since that revision may be the fix. */
function soakFailureOf(member: Member, rollout: Rollout): string | undefined {
  const { target, report } = member;
  if (isUpdated(member)) return failureOf(member) ?? soakAnswerOf(member, rollout)?.failure ?? report?.unwell;
  return target === undefined || rollout.halt ? report?.unwell : undefined;
}

function soakAnswerOf({ report }: Member, { soakingSince }: Rollout): SoakAnswer | undefined {
  return report?.soak?.since === soakingSince ? report?.soak : undefined;
}

/** A failed canary that is not reverting makes room for another. It uses the budget while it is unhealthy. */
export function canariesAfterHalt(rollout: Rollout, byName: ReadonlyMap<string, Member>): string[] {
  const granted = new Set(
    rollout.slots.flatMap(({ machine, phase }) => (phase === "Granted" ? machine : [])),
  );
  return rollout.canaries.filter((name) => {
    const member = byName.get(name);
    if (member === undefined || granted.has(name)) return member !== undefined;
    if (rollout.halt?.soakFailedAt && canRevert(member))
      return !hasFailedToRevert({ ...member, revertTo: member.report?.previous });
    return !failureOf(member) && (canRevert(member) || !member.report?.unwell);
  });
}

/** A pool that was deleted and made again has lost its record, so its canaries are found from their reports. */
export function findCanaries({ members }: PoolFacts): string[] {
  return members.flatMap((member) => (canRevert(member) && !failureOf(member) ? member.name : []));
}

export function soakEnd({ soakingSince }: Rollout, { spec }: PoolFacts): number | undefined {
  return soakingSince === undefined ? undefined : Date.parse(soakingSince) + (spec.canary?.soak ?? 0);
}

/** By then the canaries must have answered for their soak. */
export function soakDeadline(rollout: Rollout, facts: PoolFacts): number | undefined {
  const end = soakEnd(rollout, facts);
  return end === undefined ? undefined : end + ANSWER_MS;
}
