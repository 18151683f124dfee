import type { Commits } from "./artifact.ts";
import type { Diagnostic } from "./diagnostic.ts";
import type { Disruption, Level } from "./disruption.ts";
import type { Leftover } from "./intent.ts";
import type { ModuleStatus, PlannedDisruption, State } from "./plan.ts";
import type { Redactor } from "./redaction.ts";
import type { Step } from "./step.ts";
import type { Stale, Unhealthy } from "./serving.ts";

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
  /** The modules whose changes were made, and then taken back. */
  undone?: string[];
  /** What systemd and Docker say does not serve. A status adds what fails its health check. */
  unhealthy?: Unhealthy[];
  /** The Programs that a command was given or has dropped, by `Kind/name`. */
  programs?: { id: string; change: "added" | "replaced" | "unchanged" | "forgotten" }[];
  /** The modules whose `when` does not hold here. One that still owns something is among `modules` too. */
  leftOut?: string[];
  /** Only in a status. */
  stale?: Stale[];
  level: Level;
  approval?: string;
  warnings: Diagnostic[];
  /** Redacts what a report takes from the steps, which hold the true values. The rest is already redacted. */
  redactor: Redactor;
}

/** A module in one of these states has failed if something of it does not serve. One that waits keeps its reason. */
export function withUnhealthy(outcome: Outcome, states: readonly State[] = ["Ready"]): Outcome {
  const modules = outcome.modules.map((status): ModuleStatus => {
    const { name, state, reason } = status;
    const own = outcome.unhealthy?.filter((each) => each.modules.includes(name)) ?? [];
    if (own.length === 0 || !states.includes(state) || reason === "Released") return status;
    return {
      name,
      state: "Failed",
      reason: "Unhealthy",
      message: own.map(({ message }) => message).join("; "),
    };
  });
  return { ...outcome, modules };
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
  /** A rollback goes back to these too, although a branch has moved since. */
  commits?: Commits;
  /** Where each original of a download or a checkout went that was not given back. */
  abandoned?: { resource: Step["resource"]; saved: string }[];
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
