// After a failed soak, each canary goes back to the revision that it had. Its agent keeps that for it.
import type { Rollout } from "../../model/pool.ts";
import type { Member, PoolFacts } from "./facts.ts";

/** It has left the revision that it can go back to. */
export function hasMovedOn({ report }: Member): boolean {
  return report?.previous !== undefined && report.previous !== report.applied;
}

export function withWayBack(member: Member, rollout: Rollout | undefined): Member {
  const goesBack = rollout?.halt?.soakFailedAt !== undefined && rollout.canaries.includes(member.name);
  return goesBack ? { ...member, wayBack: member.report?.previous } : member;
}

export function withWaysBack(facts: PoolFacts, rollout: Rollout): PoolFacts {
  return { ...facts, members: facts.members.map((member) => withWayBack(member, rollout)) };
}
