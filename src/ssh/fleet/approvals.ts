// One ID for the plans of a whole fleet. Each plan's own ID changes once it is carried out, so an approval is used once.
import { LEVELS, type Level } from "#model/disruption.ts";
import { publicDigest } from "#model/fingerprint.ts";
import type { PoolRun } from "./pool-run.ts";

type Covered = [machine: string, plan: string][];

/** With `allow`, those that would wait at that level, whatever has been approved. */
export function awaitedPlans(runs: readonly PoolRun[], allow?: Level): Covered {
  return runs.flatMap((run) =>
    run.pool.peers.flatMap(({ name, answer, trouble }): Covered => {
      const plan = trouble ? undefined : answer?.report.plan;
      return plan && run.awaitsApproval(plan, allow) ? [[name, plan.id]] : [];
    }),
  );
}

/** Where no plan waits, it covers those that disturb anything, for an `apply` with a lower `--allow`. */
export function approvalOf(runs: readonly PoolRun[]): string | undefined {
  return idOf(awaitedPlans(runs)) ?? idOf(awaitedPlans(runs, "none"));
}

/** False if the ID is void. */
export function approve(runs: readonly PoolRun[], id: string): boolean {
  const plans = [undefined, ...LEVELS]
    .map((allow) => awaitedPlans(runs, allow))
    .find((each) => idOf(each) === id);
  for (const run of runs) for (const [, plan] of plans ?? []) run.approved.add(plan);
  return plans !== undefined;
}

function idOf(plans: Covered): string | undefined {
  return plans.length > 0
    ? publicDigest(plans.map((each) => each.join(" ")).toSorted()).slice(0, 12)
    : undefined;
}
