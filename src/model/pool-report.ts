import type { Condition } from "./condition.ts";
import type { OverrideType, ReportedPlan } from "./machine.ts";
import type { ModuleStatus } from "./plan.ts";
import type { Drain, PoolCounts, PoolRevision } from "./pool.ts";

export interface MachineRow {
  name: string;
  /** `Waiting` is for its turn, and `Stalled` for something outside. */
  state: "Updated" | "Updating" | "Waiting" | "Stalled";
  reason: string;
  message: string;
  unready?: { reason: string; message: string };
  degraded?: { reason: string; message: string };
  canary?: boolean;
  applied?: string;
  /** `requested` is an override that has been given, and waits for its turn. */
  modules: (ModuleStatus & { requested?: OverrideType })[];
  plan?: ReportedPlan & { awaitsApproval: boolean; drain?: Drain };
}

/** The report of `pool status --json`. Fields may be added; none may go, or change its meaning. */
export interface PoolReport extends PoolCounts {
  version: 1;
  name: string;
  /** The controller has seen the pool and its modules as they are now. */
  current: boolean;
  paused: boolean;
  halted: boolean;
  revision?: string;
  /** The revision that is published, where a rollback has set it aside. */
  rolledBackFrom?: string;
  /** The modules that the rollback keeps as they were earlier. */
  rolledBack?: string[];
  revisions: PoolRevision[];
  conditions: Condition[];
  machines: MachineRow[];
  /** Names the plans that wait for an approval. */
  approval?: string;
  warnings: string[];
}

/** Whether the condition is worth showing: Ready when it is not true, and any other when it is. */
export function isNotable({ type, status }: Condition): boolean {
  return (type === "Ready") !== (status === "True");
}

/** Whether its reason adds something to its type. */
export function hasCause(condition: Condition): boolean {
  return isNotable(condition) && condition.type !== "Updated";
}
