import { exceeds, type Level } from "#model/disruption.ts";
import type { Outcome } from "#model/outcome.ts";
import { waitsForPerson } from "#model/plan.ts";

export const EXIT = { done: 0, failed: 1, badInput: 2, waiting: 3 } as const;

export function exitOfStatus({ modules }: Outcome): number {
  if (modules.some(({ state }) => state === "Failed")) return EXIT.failed;
  return modules.some(({ state }) => waitsForPerson(state)) ? EXIT.waiting : EXIT.done;
}

/** A module is left Pending only by a reboot, or by a machine that kept changing under the plan. */
export function exitOfChange(outcome: Outcome): number {
  const isUnfinished = outcome.modules.some(
    ({ state, reason }) => state === "Pending" && reason !== "Rebooting",
  );
  return isUnfinished ? EXIT.failed : exitOfStatus(outcome);
}

export function exitOfPlan(
  { modules, level }: Outcome,
  { allow, exitCode }: { allow?: Level; exitCode?: boolean },
): number {
  const waits = modules.some(({ state }) => waitsForPerson(state));
  if (allow !== undefined && (waits || exceeds(level, allow))) return EXIT.waiting;
  return exitCode && modules.some(({ state }) => state !== "Ready") ? EXIT.waiting : EXIT.done;
}
