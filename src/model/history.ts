import type { Disruption } from "./disruption.ts";
import type { ModuleStatus } from "./plan.ts";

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
  changes: { module: string; resource: string }[];
  changeCount: number;
  overrides: Override[];
  disruptions: Pick<Disruption, "target" | "action">[];
  /** The kept documents afterwards, other than Secrets: what a rollback goes back to. */
  documents: Record<string, string>;
}

export interface Override {
  type: "take" | "force" | "revert";
  module: string;
  resource: string;
  /** Names the key, where it was part of a file. */
  key?: string;
  /** Where the file that was overwritten is kept, or in words what was there. */
  saved?: string;
  was?: string;
}
