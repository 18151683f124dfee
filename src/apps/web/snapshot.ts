// What the server tells the page. Each report is the one that a command prints with `--json`.
import type { Diagnostic } from "../../model/diagnostic.ts";
import type { PlanReport } from "../../model/plan-report.ts";
import type { PoolReport } from "../../model/pool-report.ts";
import type { HistoryReport } from "../../report/history.ts";
import type { ListedSecret } from "../../report/secrets.ts";

/** One report failing, as over a mistake in a document, leaves the others. */
export type OrErrors<T> = T | Errors;

export interface Errors {
  errors: Diagnostic[];
}

export interface Advised {
  report: PlanReport;
  summary: string;
  /** The commands that move things on, in all and for each module that needs one. */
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
  plan: OrErrors<Advised>;
  status: OrErrors<Advised>;
  secrets: OrErrors<SecretsReport>;
  history: OrErrors<HistoryReport>;
}

export interface FleetSnapshot extends Subject {
  of: "fleet";
  pools: { report: PoolReport; next: string[] }[];
  /** Why it may be out of date. */
  trouble?: string;
}

export type Snapshot = MachineSnapshot | FleetSnapshot;
