// What a person can ask of a pool: to resume, roll back, approve, take or force.
import { didYouMean } from "#config/documents/nearest.ts";
import { Failure, InputError } from "#model/diagnostic.ts";
import type { MachineReport, OverrideType } from "#model/machine.ts";
import type { PoolReport } from "#model/pool-report.ts";
import type { PoolRevision, PoolSpec } from "#model/pool.ts";
import { approvalsOfRow } from "./report.ts";
import { lastGoodBefore, numberOf, requestedRevision } from "./revisions/history.ts";
import type { Pool, ReadSnapshot } from "./revisions/selection.ts";

/** A halt records the value of `resumed` that it saw, so each new value lifts one halt. */
export function resumeChange({ status }: Pick<Pool, "status">): object {
  return { paused: false, resumed: status?.rollout.halt ? new Date().toISOString() : undefined };
}

export async function rollbackChange(
  pool: Pick<Pool, "name" | "status"> & { spec: PoolSpec },
  number: number | undefined,
  readSnapshot: ReadSnapshot,
): Promise<{ change: object; to: PoolRevision }> {
  const revisions = pool.status?.revisions ?? [];
  const latest = revisions.at(-1);
  const current =
    requestedRevision(revisions, pool.spec) ?? revisions.find(({ name }) => name === pool.status?.revision);
  const to =
    number === undefined
      ? current && lastGoodBefore(revisions, current)
      : revisions.find((each) => numberOf(each) === number);
  if (!to || !latest) {
    const hint =
      revisions.length > 0
        ? `It has ${revisions.map(numberOf).join(", ")}.`
        : "No controller has seen it yet.";
    const wanted = number === undefined ? "earlier revision" : `revision ${number}`;
    throw new InputError([{ message: `pool ${pool.name} has no ${wanted}`, hint }]);
  }
  const modules = to === latest ? undefined : await readSnapshot(to);
  if (modules instanceof Failure) throw modules;
  return { change: { rollback: { from: latest.name, to: to.name } }, to };
}

/** The new `spec.approved`. Approvals of plans that are no longer offered are dropped, so the list does not grow. */
export function approvalsAfter({ machines }: PoolReport, earlier: readonly unknown[]): string[] {
  const plans = machines.flatMap(({ plan }) => plan ?? []);
  const given = plans.filter((plan) => !plan.awaitsApproval).flatMap(approvalsOfRow);
  const added = plans.filter((plan) => plan.awaitsApproval).flatMap(approvalsOfRow);
  return [...given.filter((each) => earlier.includes(each)), ...added];
}

export function refuseUnreported(modules: readonly string[], reports: (MachineReport | undefined)[]): void {
  const known = new Set(reports.flatMap((report) => report?.modules.map(({ name }) => name) ?? []));
  const stray = modules.find((module) => !known.has(module));
  if (!stray) return;
  const hint = didYouMean(stray, known) ?? "See lightfoot pool status.";
  throw new InputError([{ message: `no machine there has reported a module ${stray}`, hint }]);
}

/** Those of the modules that wait for a take or a force, each with the evidence that the override must name. */
export function awaitingOverride(
  report: MachineReport | undefined,
  type: OverrideType,
  modules: readonly string[],
): { module: string; saw: string; covers: string }[] {
  return (report?.modules ?? []).flatMap(({ name, evidence, message }) =>
    modules.includes(name) && evidence?.[type] ? { module: name, saw: evidence[type], covers: message } : [],
  );
}
