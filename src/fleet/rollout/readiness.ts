import { exceeds } from "../../model/disruption.ts";
import { isUnderway } from "../../model/machine.ts";
import type { Slot, Rollout, Unwell } from "../../model/pool.ts";
import { isAlive, type Member, type PoolFacts, failureOf, isUpdated } from "./facts.ts";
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

/** Its message follows the machine's name. */
export interface Cause<Reason extends string = string> {
  reason: Reason;
  message: string;
}

export type Unreadiness = Cause<(typeof UNREADY_REASONS)[number]>;

const NODE_TROUBLES = {
  NotReady: "the Node is not ready",
  NetworkUnavailable: "the Node has no network",
  DiskPressure: "the Node is short of disk",
};

/** Why a machine cannot serve. Such a one is unavailable, and uses the budget. */
export function unreadinessOf(
  member: Member,
  slot: Slot | undefined,
  facts: PoolFacts,
): Unreadiness | undefined {
  const { node, report } = member;
  // One that works on another pool's grant may be doing anything.
  const isDisrupted = slot ? exceeds(slot.level, "reload") : isUnderway(report?.grant);
  const disrupted = { reason: "Disrupted", message: "being updated" } as const;
  if (isDisrupted && slot && facts.now < deadlineOf(slot, member, facts)) return disrupted;
  const illness = illnessOf(member, facts.now);
  if (illness) return illness;
  if (node?.cordon === "theirs") return { reason: "Cordoned", message: "someone has cordoned its Node" };
  return isDisrupted || node?.cordon === "ours" ? disrupted : undefined;
}

/** The same, less what is somebody's choice. */
export function illnessOf(member: Member, now: number): Unreadiness | undefined {
  const { node, report, aliveUntil } = member;
  if (!isAlive(member, now))
    return {
      reason: "AgentUnreachable",
      message: `the agent ${aliveUntil === undefined ? "has never connected" : "has stopped answering"}`,
    };
  if (node?.trouble) return { reason: node.trouble, message: NODE_TROUBLES[node.trouble] };
  return report?.unwell ? { reason: "NotReady", message: report.unwell } : undefined;
}

// Tells the machines that a revision may have made ill from those that were ill without it.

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
