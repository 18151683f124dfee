import type { Group, Leftover } from "#model/intent.ts";
import type { History, Job } from "../inverse.ts";
import type { Pass } from "./pass.ts";
import type { Run } from "./run.ts";

/**
 * The order of the work, going forward and going back. A stage's groups go through `change` together, and then
 * one at a time through `load`. Whatever can refuse a change before anything is stopped or replaced comes first.
 */
export const PHASES = {
  forward: {
    // A service is stopped before the writes, by the unit file or the script that it was started with.
    change: ["install", "pull", "check", "retire", "stop", "accounts", "write"],
    // Reloads come before restarts and late pulls, since they stop nothing and a pull may need what one of them loads.
    load: ["mark", "commands", "kernel", "validate", "reload", "prepare", "handOver", "load", "reboot"],
  },
  back: {
    change: ["retire", "stop", "write", "mark", "commands", "kernel", "accounts"],
    load: ["prepare", "load", "handBack", "retry", "reboot"],
  },
} as const;

/** Both directions also have these, which src/machine/execute/ puts between and after the others. */
type SharedPhase = "recover" | "endWrites" | "verify" | "afterServices" | "confirm" | "owe" | "clean";

export type Phase = (typeof PHASES)[keyof typeof PHASES]["change" | "load"][number] | SharedPhase;

/** All that the executor knows of a primitive. Each of its functions looks before it acts, so it can run again after a crash. */
export interface Driver {
  /** What it does in each phase. A phase gets all of its passes at once, so that their writes can share a sync. */
  apply?: Partial<Record<Phase, (passes: readonly Pass[], run: Run) => Promise<void>>>;
  /** What it then does for each job, in the planned order. */
  act?: Partial<Record<Phase, (pass: Pass, job: Job) => Promise<void>>>;
  /** Asks the machine which of the group's steps are in effect, by their ids, and what else the group has changed. */
  look(pass: Pass): Promise<{ taken: string[]; left?: Leftover[] }>;
  /** The steps and jobs that take its part of the group back. It is pure. */
  invert(group: Group, history: History): { steps?: Group["steps"]; jobs?: Job[] };
}

/** For work that is done one pass at a time. An error ends it for that pass alone. */
export function forEachPass(work: (pass: Pass) => Promise<void>): (passes: readonly Pass[]) => Promise<void> {
  return async (passes) => {
    for (const pass of passes) await pass.attempt(() => work(pass));
  };
}
