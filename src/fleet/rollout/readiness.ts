import { exceeds } from "#model/disruption.ts";
import { isUnderway } from "#model/machine.ts";
import type { Rollout, Slot, Unwell } from "#model/pool.ts";
import { failureOf, isAlive, isUpdated, type Member, type PoolFacts } from "./facts.ts";
import { deadlineOf } from "./slots.ts";

/** Most pressing first. */
export const UNREADY_REASONS = [
  "AgentUnreachable",
  "NotReady",
  "NetworkUnavailable",
  "DiskPressure",
  "Cordoned",
  "Disrupted",
] as const;

/** The message is shown after the machine's name. */
export interface MachineCause<Reason extends string = string> {
  reason: Reason;
  message: string;
}

export type Unreadiness = MachineCause<(typeof UNREADY_REASONS)[number]>;

const NODE_TROUBLES = {
  NotReady: "the Node is not ready",
  NetworkUnavailable: "the Node has no network",
  DiskPressure: "the Node is short of disk",
};

/** Why a machine cannot serve. Such a machine is unavailable, and uses the budget. */
export function unreadinessOf(
  member: Member,
  slot: Slot | undefined,
  facts: PoolFacts,
): Unreadiness | undefined {
  const { node, report } = member;
  // The level of another pool's grant is not known, so it counts as disruptive.
  const isDisrupted = slot ? exceeds(slot.level, "reload") : isUnderway(report?.grant);
  const disrupted = { reason: "Disrupted", message: "being updated" } as const;
  if (isDisrupted && slot && facts.now < deadlineOf(slot, member, facts)) return disrupted;
  const outage = outageOf(member, facts.now);
  if (outage) return outage;
  if (node?.cordon === "theirs") return { reason: "Cordoned", message: "someone has cordoned its Node" };
  return isDisrupted || node?.cordon === "ours" ? disrupted : undefined;
}

/** Why a machine cannot serve, leaving out deliberate causes such as a cordon or an update. */
export function outageOf(member: Member, now: number): Unreadiness | undefined {
  const { node, report, aliveUntil } = member;
  if (!isAlive(member, now))
    return {
      reason: "AgentUnreachable",
      message: `the agent ${aliveUntil === undefined ? "has never connected" : "has stopped answering"}`,
    };
  if (node?.trouble) return { reason: node.trouble, message: NODE_TROUBLES[node.trouble] };
  return report?.unwell ? { reason: "NotReady", message: report.unwell } : undefined;
}

/**
 * Lists the unhealthy machines, and marks as suspects those that the revision may have broken. That is decided once,
 * when a machine turns unhealthy. Only a recovery, a revert or a rollback that can reach it clears the mark.
 */
export function unwellOf({ unwell = [], canaries, slots }: Rollout, facts: PoolFacts): Unwell[] | undefined {
  const { members, now, isKnownGood } = facts;
  const known = new Map(unwell.map(({ machine, isSuspect }) => [machine, isSuspect === true]));
  const isRolling = members.some((member) => !member.hasLeft && !isUpdated(member));
  const wasUpdating = new Set([...canaries, ...(facts.before?.slots ?? slots).map(({ machine }) => machine)]);
  const unhealthy = members.flatMap((member): Unwell[] => {
    const { name, report, revertTo, hasLeft } = member;
    if (!report?.unwell || hasLeft) return [];
    const isBack =
      (isKnownGood && isAlive(member, now) && !failureOf(member)) ||
      (revertTo !== undefined && report.applied === revertTo);
    const isSuspect = known.get(name) ?? (wasUpdating.has(name) || (isRolling && isUpdated(member)));
    return [{ machine: name, isSuspect: (isSuspect && !isBack) || undefined }];
  });
  return unhealthy.length > 0 ? unhealthy : undefined;
}
