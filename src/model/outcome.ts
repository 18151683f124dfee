import type { Diagnostic } from "./diagnostic.ts";
import type { Level } from "./disruption.ts";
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
