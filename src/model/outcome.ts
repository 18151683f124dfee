import type { Diagnostic } from "./diagnostic.ts";
import type { Disruption, Level } from "./disruption.ts";
import type { Leftover } from "./intent.ts";
import type { ModuleStatus, PlannedDisruption } from "./plan.ts";
import type { Redactor } from "./redaction.ts";
import type { Step } from "./step.ts";

/** What a command did or would do. Every report is made from one. */
export interface Outcome {
  modules: ModuleStatus[];
  /** Each is `done` once it has been made, and otherwise still to come. */
  steps: (Step & { done?: boolean })[];
  disruptions: (PlannedDisruption & { done?: boolean })[];
  /** Generated secrets and certificates that are made, or are to be. */
  minted: { module: string; name: string; because: string; isNew: boolean; done?: boolean }[];
  /** What failures have left changed, beside the steps that are done. */
  leftovers?: (Leftover & { module: string })[];
  level: Level;
  approval?: string;
  warnings: Diagnostic[];
  /** Redacts what a report takes from the steps, which hold the true values. The rest is already redacted. */
  redactor: Redactor;
}

/** One closed intent. It names secrets, and never holds one. */
export interface HistoryEntry {
  number: number;
  time: string;
  user: string;
  command: string;
  reason?: string;
  /** The approval that it spent, or the `--allow` above the default that let it through. */
  approval?: string;
  allow?: string;
  modules: ModuleStatus[];
  /** `Kind/name` of each document that it added, replaced or dropped. */
  changedDocuments: string[];
  /** The first few, of `changeCount`. */
  changes: { module: string; resource: Step["resource"] }[];
  changeCount: number;
  overrides: Override[];
  disruptions: Pick<Disruption, "target" | "action">[];
  /** The kept documents afterwards, other than Secrets: what a rollback goes back to. */
  documents: Record<string, string>;
}

export interface Override {
  type: "take" | "force" | "revert";
  module: string;
  resource: Step["resource"];
  /** Names the key, where it was part of a file. */
  key?: string;
  /** Where the file that was overwritten is kept, or in words what was there. */
  saved?: string;
  was?: string;
}
