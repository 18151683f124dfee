// What the server tells the page. Each report is the one that a command prints with `--json`.
import type { Diagnostic } from "#model/diagnostic.ts";
import type { PlanReport } from "#report/plan-report.ts";
import type { PoolReport } from "#model/pool-report.ts";
import type { HistoryReport } from "#report/history.ts";
import type { ListedSecret } from "#report/secrets.ts";

/** Each report can fail alone, so that a mistake in a document does not hide the others. */
export type OrErrors<T> = T | Errors;

export interface Errors {
  errors: Diagnostic[];
}

export interface ReportWithAdvice {
  report: PlanReport;
  summary: string;
  /** The commands to run next: overall, and for each module that needs one. */
  next: string[];
  nextFor: { module: string; commands: string[] }[];
}

export interface SecretsReport {
  secrets: ListedSecret[];
}

interface Subject {
  version: 1;
  name: string;
  /** The options that make a command reach the same machine or cluster. */
  options: string[];
}

export interface MachineSnapshot extends Subject {
  of: "machine";
  /** The paths given with `-f`. */
  documents: string[];
  plan: OrErrors<ReportWithAdvice>;
  status: OrErrors<ReportWithAdvice>;
  secrets: OrErrors<SecretsReport>;
  history: OrErrors<HistoryReport>;
}

export interface FleetSnapshot extends Subject {
  of: "fleet";
  pools: { report: PoolReport; next: string[] }[];
  /** Why it may be out of date. */
  trouble?: string;
}

export type DashboardSnapshot = MachineSnapshot | FleetSnapshot;
