// What a command over SSH found or did on each machine, and its JSON.
import type { Shown } from "#fleet/exchange.ts";
import type { Diagnostic } from "#model/diagnostic.ts";
import { LEVELS, type Level } from "#model/disruption.ts";
import type { ReportedPlan } from "#model/machine.ts";
import type { State } from "#model/plan.ts";
import type { PoolReport } from "#model/pool-report.ts";
import { diagnosticText } from "../diagnostics.ts";
import { REPORT_VERSION } from "../json.ts";
import type { PlanReport } from "../plan-report.ts";

/** Stands for the machines that no Pool covers. No document can have this name. */
export const NO_POOL = "(none)";

/** docs/states.md explains those that are not a module's. */
export type MachineState = State | "Unreachable" | "Unknown" | "Skipped";

export interface MachineResult<Report = PlanReport> {
  name: string;
  pool?: string;
  state: MachineState;
  reason: string;
  message: string;
  /** Its report gives the reason too, so a heading need not. */
  isInReport?: boolean;
  /** It could not be asked, or its answer was lost. */
  hasError?: boolean;
  /** Its plan, if that has not been carried out. */
  plan?: ReportedPlan;
  /** What was done, in order, and then what is left if that is worth showing. */
  shown: Shown<Report>[];
}

export interface FleetResult {
  machines: MachineResult[];
  /** It covers the plans that are shown. */
  approval?: string;
  pools: PoolReport[];
  warnings: Diagnostic[];
}

export function levelOfFleet(machines: readonly MachineResult[]): Level {
  const levels = new Set(
    machines.flatMap(({ plan, shown }) => [plan?.level, ...shown.map(({ report }) => report.level)]),
  );
  return LEVELS.findLast((level) => levels.has(level)) ?? "none";
}

export function fleetJson(
  { machines, approval, warnings, pools }: FleetResult,
  { withPools = false } = {},
): object {
  return {
    version: REPORT_VERSION,
    level: levelOfFleet(machines),
    approval,
    machines: machines.map((machine) => ({
      ...headOf(machine),
      omitted: machine.plan?.omitted,
      lostValues: machine.plan?.lostValues,
      report: joinedReport(machine),
    })),
    pools: withPools ? pools : undefined,
    warnings: warnings.map(diagnosticText),
  };
}

export function headOf({ name, pool, state, reason, message }: MachineResult<unknown>): object {
  return { name, pool, state, reason, message };
}

/** One report for all that a machine did, as if it had been one run. */
function joinedReport({ shown }: MachineResult): PlanReport | undefined {
  const reports = shown.map(({ report }) => report);
  const last = reports.at(-1);
  if (!last) return undefined;
  const all = <T extends { done: boolean; skipped?: boolean }>(of: (report: PlanReport) => T[]): T[] =>
    reports.flatMap((report) => of(report).filter(({ done, skipped }) => done || skipped || report === last));
  return {
    ...last,
    level: LEVELS.findLast((level) => reports.some((each) => each.level === level))!,
    changes: all(({ changes }) => changes),
    disruptions: all(({ disruptions }) => disruptions),
    warnings: [...new Set(reports.flatMap(({ warnings }) => warnings))],
  };
}
