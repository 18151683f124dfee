// What a person must agree to before a machine is given its turn.
import { exceeds } from "../../model/disruption.ts";
import type { ReportedPlan } from "../../model/machine.ts";
import type { PoolSpec } from "../../model/pool.ts";
import { willDrain, type Member } from "./facts.ts";

/**
 * What `--root` skips waits for no approval, but the drain of a Node is real even then. No `allow` covers the loss of
 * a generated value, which cannot be undone.
 */
export function needsApproval(member: Member, plan: ReportedPlan, { allow }: PoolSpec): boolean {
  const level = willDrain(member, plan) ? plan.level : plan.levelToApprove;
  return exceeds(level, allow) || plan.lostValues !== undefined;
}

/** The entries of `spec.approved` that approve the plan, along with what its drain would lose. */
export function approvalsOf({ id }: ReportedPlan, losses: readonly string[] = []): string[] {
  return [id, ...losses.map((loss) => `${id} ${loss}`)];
}

export function awaitsApproval(member: Member, plan: ReportedPlan, spec: PoolSpec): boolean {
  const needed = approvalsOf(plan, willDrain(member, plan) ? member.losses : []);
  return needsApproval(member, plan, spec) && !needed.every((each) => spec.approved.includes(each));
}

export function approvedLosses({ id }: ReportedPlan, { approved }: PoolSpec): string[] {
  return approved.flatMap((each) => (each.startsWith(`${id} `) ? each.slice(id.length + 1) : []));
}
