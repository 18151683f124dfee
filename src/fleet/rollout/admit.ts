// Decides which machines get a slot next.
import { exceeds } from "#model/disruption.ts";
import { isUnderway } from "#model/machine.ts";
import type { Rollout } from "#model/pool.ts";
import { mayBeCanary, trialSizeOf } from "./canary.ts";
import {
  budgetOf,
  currentPlan,
  failureOf,
  isAlive,
  isStopped,
  isUpdated,
  willDrain,
  type Member,
  type PoolFacts,
} from "./facts.ts";
import { unreadinessOf } from "./readiness.ts";
import { awaitsApproval, deadlineOf, openSlot } from "./slots.ts";

/** Why a machine that has a plan is not given a slot. */
export type Gate = "approval" | "canary" | "budget" | "pace";

export function admit(rollout: Rollout, facts: PoolFacts): { rollout: Rollout; gates: Map<string, Gate> } {
  const { spec, members, now } = facts;
  const held = new Map(rollout.slots.map((slot) => [slot.machine, slot]));
  const unavailable = new Set(
    members.filter((member) => unreadinessOf(member, held.get(member.name), facts)),
  );
  const limit = budgetOf(spec, members.filter(({ hasLeft }) => !hasLeft).length);
  // A machine past its deadline no longer counts as moving, so it cannot hold up the others. If it is down, it still
  // uses the budget.
  const moving = new Set(
    members.flatMap((member) => {
      const slot = held.get(member.name);
      return slot && now < deadlineOf(slot, member, facts) ? member.name : [];
    }),
  );
  const [slots, canaries] = [[...rollout.slots], [...rollout.canaries]];
  const gates = new Map<string, Gate>();
  const suspects = (rollout.unwell ?? []).flatMap(({ machine, isSuspect }) => (isSuspect ? machine : []));
  const atRisk = new Set([...moving, ...suspects]);
  const trialSize = trialSizeOf(rollout, facts);

  const idle = members.filter(
    (each) => !held.has(each.name) && isAlive(each, now) && !isUnderway(each.report?.grant),
  );
  // In a rollback, a canary still runs the rejected revision and may fail at any moment, so a slot is reserved for it.
  const reserved = new Set(
    idle.filter((each) => rollout.proven && canaries.includes(each.name) && canMoveSoon(each, facts)),
  );
  for (const member of sortForTurns(idle, unavailable, { isTrial: trialSize !== undefined })) {
    const plan = currentPlan(member);
    if (plan === undefined) continue;
    const takesDown = exceeds(plan.level, "reload");
    // A repair or a revert tries nothing new, so it needs no canary.
    const isNew = !isUpdated(member) && member.revertTo === undefined;
    const joinsTrial = trialSize !== undefined && isNew && !canaries.includes(member.name);
    // A reload should take nothing down, but a bad revision can. So it waits while too many machines are suspect.
    const isOverBudget = takesDown ? unavailable.size >= limit : isNew && atRisk.size >= limit;
    const yields = !reserved.has(member) && !unavailable.has(member);
    const busy = moving.size + (yields ? reserved.size : 0);
    if (awaitsApproval(member, plan, spec)) gates.set(member.name, "approval");
    else if (joinsTrial && (canaries.length >= trialSize || !mayBeCanary(member, now)))
      gates.set(member.name, "canary");
    else if (busy >= limit || isStopped(member, rollout, spec, { drains: willDrain(member, plan) }))
      gates.set(member.name, "pace");
    else if (isOverBudget && !unavailable.has(member)) gates.set(member.name, "budget");
    else {
      slots.push(openSlot(member, plan, facts));
      moving.add(member.name);
      atRisk.add(member.name);
      reserved.delete(member);
      if (takesDown) unavailable.add(member);
      if (joinsTrial) canaries.push(member.name);
    }
  }
  return { rollout: { ...rollout, slots, canaries }, gates };
}

function canMoveSoon(member: Member, { spec, now }: PoolFacts): boolean {
  const plan = currentPlan(member);
  if (plan) return !awaitsApproval(member, plan, spec);
  return member.report?.offered !== member.target && mayBeCanary(member, now);
}

/**
 * A machine that an older revision broke goes first, since this one may fix it. One that failed on this revision goes
 * last, so that after a resume it cannot hold up the others again.
 */
function sortForTurns(
  members: readonly Member[],
  unavailable: ReadonlySet<Member>,
  { isTrial = false },
): Member[] {
  const turns: Member[][] = [[], [], [], []];
  for (const member of members) {
    const hasFailed = failureOf(member) !== undefined;
    // A machine that is already down costs no budget, so it goes early, unless a canary is needed.
    const usual = unavailable.has(member) === isTrial ? 2 : 1;
    turns[hasFailed ? (member.report?.grant?.revision === member.target ? 3 : 0) : usual]?.push(member);
  }
  return turns.flat();
}
