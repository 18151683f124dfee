import { timestampOf } from "../../model/condition.ts";
import type { Grant, MachineReport, Orders, RemoteOverride } from "../../model/machine.ts";
import type { Rollout, Slot } from "../../model/pool.ts";
import { soakEnd } from "./canary.ts";
import { isStopped, type Member, type PoolFacts, withWayBack } from "./facts.ts";

export interface Addressee {
  member: Member;
  slot: Slot | undefined;
  /** What its Secret says now. */
  before: Orders | undefined;
  overrides: RemoteOverride[];
}

/** What a machine's Secret should say. A grant that was answered stays, since to remove it would cost a write. */
export function ordersFor(
  pool: string,
  { member, slot, before, overrides }: Addressee,
  rollout: Rollout,
  facts: PoolFacts,
): Orders | undefined {
  const isOurs = !member.hasLeft && !member.otherPools?.length;
  const revision = (isOurs ? member.target : undefined) ?? before?.revision;
  const isGranted = slot?.phase === "Granted";
  // Even with nothing to offer, a slot's grant must be delivered, or it could never be answered.
  if (!isGranted && (!isOurs || revision === undefined)) return undefined;
  const isTakenUp = member.report?.grant?.number === slot?.number;
  const aimed = withWayBack(member, rollout);
  const isWithdrawn = !isOurs || isStopped(aimed, false, rollout, facts.spec);
  const withdrawn = isTakenUp ? before?.grant?.withdrawn : isWithdrawn || undefined;
  const isCanary = rollout.canaries.includes(member.name);
  const since = isCanary ? rollout.soakingSince : undefined;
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
    goBack: aimed.wayBack !== undefined || undefined,
    rolledBack: facts.rolledBack?.length ? facts.rolledBack : undefined,
  };
}

/** One with no slot and no answer is from a pool that was deleted, and is in nobody's budget. */
export function withdrawnUnlessAnswered(grant: Grant, report: MachineReport | undefined): Grant {
  return grant.number > (report?.grant?.number ?? 0) ? { ...grant, withdrawn: true } : grant;
}
