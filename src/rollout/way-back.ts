// After a failed soak, each canary goes back to the revision that it had. Its agent keeps that for it.
import type { Rollout } from "../model/pool.ts";
import type { Member, PoolFacts } from "./facts.ts";

export function earlierRevisionOf({ report, target }: Member): string | undefined {
  return report?.previous === target ? undefined : report?.previous;
}

export function withWayBack(member: Member, rollout: Rollout | undefined): Member {
  const goesBack = rollout?.halt?.soakFailedAt !== undefined && rollout.canaries.includes(member.name);
  return goesBack ? { ...member, wayBack: earlierRevisionOf(member) } : member;
}

export function withWaysBack(facts: PoolFacts, rollout: Rollout): PoolFacts {
  return { ...facts, members: facts.members.map((member) => withWayBack(member, rollout)) };
}
