import type { Reaction } from "#model/consumer.ts";
import type { Disruption, Level } from "#model/disruption.ts";
import type { ModuleStatus } from "#model/plan.ts";
import type { PackageChange } from "#model/setting.ts";
import type { Stale, Unhealthy } from "#model/serving.ts";

/** The report of `--json`, as docs/commands.md describes it. Fields may be added; none may go, or change its meaning. */
export interface PlanReport {
  version: number;
  level: Level;
  approval?: string;
  modules: ModuleStatus[];
  changes: ChangeReport[];
  disruptions: DisruptionReport[];
  /** Each is absent where it would be empty. */
  leftOut?: string[];
  staying?: StayingReport[];
  leftovers?: { module: string; resource?: string; message: string }[];
  unhealthy?: Unhealthy[];
  stale?: Stale[];
  warnings: string[];
}

export interface StayingReport {
  module: string;
  resource: string;
  what: string;
  because: string;
}

export interface ChangeReport {
  module: string;
  resource: string;
  action: "create" | "update" | "delete";
  /** Why a generated secret is made. */
  because?: string;
  keys?: string[];
  also?: PackageChange[];
  unresolved?: string;
  state?: "running" | "stopped";
  found?: true;
  drifted?: true;
  lost?: string[];
  diff?: string;
  diffCut?: true;
  notes?: string[];
  sensitive?: true;
  knownAfterApply?: true;
  skipped?: true;
  done: boolean;
}

export interface DisruptionReport extends Disruption {
  modules: string[];
  causes?: CauseReport[];
  done: boolean;
}

export interface CauseReport {
  resource: string;
  keys?: string[];
  onChange: Reaction;
}
