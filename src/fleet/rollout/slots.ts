// A slot is one machine's share of the budget, held from its drain until it is back.
import { must } from "#model/bug.ts";
import { timestampOf } from "#model/condition.ts";
import { exceeds, isUndeclared } from "#model/disruption.ts";
import { isUnderway, type ReportedPlan } from "#model/machine.ts";
import type { Halt, PoolSpec, Rollout, Slot } from "#model/pool.ts";
import {
  ANSWER_MS,
  canRevert,
  currentPlan,
  destinationOf,
  haltAt,
  isAlive,
  isStopped,
  willDrain,
  type Member,
  type PoolFacts,
} from "./facts.ts";

export function openSlot(member: Member, plan: ReportedPlan, { spec, now }: PoolFacts): Slot {
  const drains = willDrain(member, plan);
  return {
    machine: member.name,
    uid: member.uid,
    phase: drains ? "Draining" : "Granted",
    since: timestampOf(now),
    revision: must(destinationOf(member), "the revision of a plan"),
    ...termsOf(member, plan),
    ...(drains && { drains }),
    ...(canRevert(member) && { fromUnproven: true }),
    ...(drains &&
      needsApproval(member, plan, spec) && {
        approvedStops: [...stopsOf(plan), ...approvedLosses(plan, spec)],
      }),
  };
}

function termsOf(
  { report, node }: Member,
  plan: ReportedPlan,
): Pick<Slot, "number" | "plan" | "level" | "reboots" | "boot"> {
  const reboots = plan.disruptions.some(({ action, skipped }) => action === "reboot" && !skipped);
  return {
    number: (report?.grant?.number ?? 0) + 1,
    plan: plan.id,
    level: plan.level,
    ...(reboots && { reboots }),
    ...(reboots && node?.boot && { boot: node.boot }),
  };
}

function stopsOf({ disruptions, omitted = [], lostValues = [] }: ReportedPlan): string[] {
  return [
    ...disruptions.map(({ action, target }) => `${action} ${target}`),
    ...omitted.map((name) => `release ${name}`),
    ...lostValues.map((name) => `lose ${name}`),
  ];
}

/** Gives undefined once it is free. Only the machine's answer ends a grant, since it may already have read it. */
export function nextPhase(slot: Slot, member: Member, rollout: Rollout, facts: PoolFacts): Slot | undefined {
  const enter = (phase: Slot["phase"], more?: Partial<Slot>): Slot | undefined =>
    nextPhase({ ...slot, ...more, phase, since: timestampOf(facts.now) }, member, rollout, facts);
  const { node, report } = member;
  switch (slot.phase) {
    case "Draining": {
      const plan = isStopped(member, rollout, facts.spec, { drains: true })
        ? undefined
        : coveredPlan(slot, member, facts);
      if (plan === undefined) return enter("Uncordoning");
      const isEmpty = node?.cordon !== undefined && member.podsLeft?.length === 0;
      return isEmpty ? enter("Granted", termsOf(member, plan)) : slot;
    }
    case "Granted":
      if (!isAnswered(slot, member)) return slot;
      return slot.drains
        ? enter(report?.grant?.phase === "Declined" ? "Uncordoning" : "Returning")
        : undefined;
    case "Returning": {
      const awaitsBoot =
        slot.boot !== undefined && slot.boot === node?.boot && report?.grant?.phase === "Done";
      const isDown = node?.trouble === "NotReady";
      // A new plan may be the fix, and needs a new slot, so this one ends. A Node that is down still uses the budget.
      const mustYield = currentPlan(member) && (isDown || facts.now >= deadlineOf(slot, member, facts));
      return (awaitsBoot || isDown) && !mustYield ? slot : enter("Uncordoning");
    }
    case "Uncordoning":
      return node?.cordon === "ours" ? slot : undefined;
  }
}

function coveredPlan(slot: Slot, member: Member, { spec, now }: PoolFacts): ReportedPlan | undefined {
  const plan = currentPlan(member);
  if (!plan || destinationOf(member) !== slot.revision || !isAlive(member, now) || !willDrain(member, plan))
    return undefined;
  if (!allowsLosses(slot, member.losses ?? [])) return undefined;
  const stopsNoMore = slot.approvedStops && stopsOf(plan).every((stop) => slot.approvedStops?.includes(stop));
  return stopsNoMore || !awaitsApproval(member, plan, spec) ? plan : undefined;
}

/** A drain that the pool's `allow` covers has no approval, and so no list of losses to keep to. */
export function allowsLosses({ approvedStops }: Slot, losses: readonly string[]): boolean {
  return approvedStops === undefined || losses.every((loss) => approvedStops.includes(loss));
}

function isAnswered({ number }: Slot, { report }: Member): boolean {
  const answer = report?.grant;
  return answer !== undefined && answer.number >= number && !isUnderway(answer);
}

/** The failure of a revision that has since been replaced halts nothing, since the new one may be the fix. */
export function haltOnFailure(slot: Slot, member: Member, facts: PoolFacts): Halt | undefined {
  const answer = member.report?.grant;
  if (slot.phase !== "Granted" || answer?.phase !== "Failed" || answer.number !== slot.number)
    return undefined;
  if (member.target !== undefined && member.target !== slot.revision) return undefined;
  const halt = haltAt(member, slot.revision, answer.message ?? "it failed", facts);
  return slot.fromUnproven ? { ...halt, soakFailedAt: timestampOf(facts.now) } : halt;
}

/** After its deadline, a slot counts as stuck. */
export function deadlineOf(slot: Slot, member: Member, { spec }: PoolFacts): number {
  const since = Date.parse(slot.since);
  if (slot.phase === "Draining") return since + spec.drainTimeout;
  if (slot.phase === "Returning") return since + spec.rebootTimeout;
  if (slot.phase === "Uncordoning") return since + ANSWER_MS;
  const { aliveUntil = 0, report } = member;
  if (report?.trouble) return 0;
  if (report?.grant?.number !== slot.number) return Math.min(aliveUntil, since + ANSWER_MS);
  return aliveUntil + (slot.reboots ? spec.rebootTimeout : 0);
}

export function wantsCordon({ drains, phase }: Slot): boolean {
  return drains === true && phase !== "Uncordoning";
}

/**
 * Steps that `--root` skips need no approval, but a drain is real even then. The loss of a generated value always needs
 * one, since it cannot be undone. So does the restart of an undeclared reader, which is a guess.
 */
function needsApproval(member: Member, plan: ReportedPlan, { allow }: PoolSpec): boolean {
  const level = willDrain(member, plan) ? plan.level : plan.levelToApprove;
  return exceeds(level, allow) || plan.lostValues !== undefined || plan.disruptions.some(isUndeclared);
}

/** The entries of `spec.approved` that approve the plan, along with what its drain would lose. */
export function approvalsOf({ id }: ReportedPlan, losses: readonly string[] = []): string[] {
  return [id, ...losses.map((loss) => `${id} ${loss}`)];
}

export function awaitsApproval(member: Member, plan: ReportedPlan, spec: PoolSpec): boolean {
  const needed = approvalsOf(plan, willDrain(member, plan) ? member.losses : []);
  return needsApproval(member, plan, spec) && !needed.every((each) => spec.approved.includes(each));
}

function approvedLosses({ id }: ReportedPlan, { approved }: PoolSpec): string[] {
  return approved.flatMap((each) => (each.startsWith(`${id} `) ? each.slice(id.length + 1) : []));
}
