// Tells the machines that a revision may have made ill from those that were ill without it.
import type { Rollout, Unwell } from "../../model/pool.ts";
import { failureOf, isAlive, isUpdated, type PoolFacts } from "./facts.ts";

/** Each is judged once, when it falls ill, and cleared only by recovering, going back, or a rollback that can reach it. */
export function unwellOf({ unwell = [], canaries, slots }: Rollout, facts: PoolFacts): Unwell[] | undefined {
  const { members, now, isKnownGood } = facts;
  const known = new Map(unwell.map(({ machine, isSuspect }) => [machine, isSuspect === true]));
  const isRolling = members.some((member) => !member.hasLeft && !isUpdated(member));
  const wasUpdating = new Set([...canaries, ...(facts.before?.slots ?? slots).map(({ machine }) => machine)]);
  const ill = members.flatMap((member): Unwell[] => {
    const { name, report, wayBack, hasLeft } = member;
    if (!report?.unwell || hasLeft) return [];
    const isBack =
      (isKnownGood && isAlive(member, now) && !failureOf(member)) ||
      (wayBack !== undefined && report.applied === wayBack);
    const isSuspect = known.get(name) ?? (wasUpdating.has(name) || (isRolling && isUpdated(member)));
    return [{ machine: name, isSuspect: (isSuspect && !isBack) || undefined }];
  });
  return ill.length > 0 ? ill : undefined;
}
