import { timestampOf } from "#model/condition.ts";
import type { Grant, MachineReport, Orders, RemoteOverride } from "#model/machine.ts";
import type { Rollout, Slot } from "#model/pool.ts";
import { soakEnd } from "./canary.ts";
import { isStopped, withRevert, type Member, type PoolFacts } from "./facts.ts";

interface Recipient {
  member: Member;
  slot: Slot | undefined;
  /** The orders that it was last sent. */
  before: Orders | undefined;
  overrides: RemoteOverride[];
}

/** The orders that a machine should have. An answered grant stays in them, since removing it would cost a write. */
export function ordersFor(
  pool: string,
  { member, slot, before, overrides }: Recipient,
  rollout: Rollout,
  facts: PoolFacts,
): Orders | undefined {
  const isOurs = !member.hasLeft && !member.otherPools?.length;
  const revision = (isOurs ? member.target : undefined) ?? before?.revision;
  const isGranted = slot?.phase === "Granted";
  // Even with nothing to offer, a slot's grant must be delivered, or it could never be answered.
  if (!isGranted && (!isOurs || revision === undefined)) return undefined;
  const isTakenUp = member.report?.grant?.number === slot?.number;
  const reverting = withRevert(member, rollout);
  const isWithdrawn = !isOurs || isStopped(reverting, rollout, facts.spec);
  const withdrawn = isTakenUp ? before?.grant?.withdrawn : isWithdrawn || undefined;
  const isCanary = rollout.canaries.includes(member.name);
  const since = isCanary ? rollout.soakingSince : undefined;
  // A module that its `when` leaves out needs an approval to go, even while a rollback pins it. With no new target,
  // the machine still has its last offer, and the list that went with that.
  const rolledBack =
    member.target === undefined
      ? before?.rolledBack
      : facts.rolledBack?.filter((name) => !member.leftOut?.includes(name));
  return {
    version: 1,
    pool,
    revision: revision ?? "",
    offeredAt: before && before.revision === revision ? before.offeredAt : timestampOf(facts.now),
    grant: isGranted
      ? { number: slot.number, revision: slot.revision, plan: slot.plan, withdrawn }
      : before?.grant && withdrawnUnlessAnswered(before.grant, member.report),
    overrides: overrides.length > 0 ? overrides : undefined,
    soak: isCanary || undefined,
    soaking: since ? { since, isOver: facts.now >= soakEnd(rollout, facts)! || undefined } : undefined,
    goBack: reverting.revertTo !== undefined || undefined,
    rolledBack: rolledBack?.length ? rolledBack : undefined,
  };
}

/** An unanswered grant with no slot comes from a deleted pool. No budget counts it, so it must not begin. */
export function withdrawnUnlessAnswered(grant: Grant, report: MachineReport | undefined): Grant {
  return grant.number > (report?.grant?.number ?? 0) ? { ...grant, withdrawn: true } : grant;
}
