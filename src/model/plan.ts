import type { Commits } from "./artifact.ts";
import type { Reaction } from "./consumer.ts";
import type { Diagnostic } from "./diagnostic.ts";
import type { Disruption, Level } from "./disruption.ts";
import type { Work } from "./intent.ts";
import type { Reason } from "./reason.ts";
import type { Step } from "./step.ts";
import type { Unhealthy } from "./serving.ts";

export const STATES = [
  "Ready",
  "Pending",
  "Held",
  "Drifted",
  "Blocked",
  "AwaitingApproval",
  "Failed",
] as const;

export type State = (typeof STATES)[number];

export interface ModuleStatus {
  name: string;
  state: State;
  reason: Reason;
  message: string;
  /** It is to be tried again with the very inputs that it failed with. */
  failedBefore?: true;
}

export interface PlannedDisruption extends Disruption {
  modules: string[];
  /** The changes that need it. Absent if it is collateral, or is owed for earlier writes. */
  causes?: Cause[];
}

/** A step, and what one consumer needs for it. */
export interface Cause {
  step: Step;
  reaction: Reaction;
}

/** What a run would do, or did. The steps and disruptions of waiting modules are here too. */
export interface Plan {
  modules: ModuleStatus[];
  /** The modules among them that are no longer declared. */
  releasing: string[];
  /** Those of them that were only left out: nobody asked for their release. */
  omitted: string[];
  /** The modules whose `when` does not hold here. */
  leftOut?: string[];
  steps: Step[];
  disruptions: PlannedDisruption[];
  level: Level;
  approval?: string;
  approved: boolean;
  warnings: Diagnostic[];
  /** The part that can go ahead. */
  work: Work;
  /** There is more to plan once the work is done, as when it starts Docker. */
  partial: boolean;
  unhealthy: Unhealthy[];
}

/** What a person, or the agent, has decided. Each is an input to the one planner. */
export interface Decisions {
  allow: Level;
  approve?: string;
  /** `allow` also covers undeclared readers, in a plan whose approval a pool will ask for. */
  allowsUndeclared?: boolean;
  take: readonly string[];
  force: readonly string[];
  /** The force file's times: it forces all drift that is older. */
  forceBefore?: { modifiedMs: number; changedMs: number };
  /** Modules whose release was asked for by name, or by a rollback. */
  released?: readonly string[];
  /** Modules that can be applied only once those that were left out are gone. */
  successors?: readonly string[];
  /** Modules to forget without giving anything back. */
  keep: readonly string[];
  /** The documents, as `Kind/name`, that a person's command is about. Absent for the agent. */
  about?: readonly string[] | "all";
  /** The modules whose checkouts are to ask where their branches are now. */
  follow?: readonly string[] | "all";
  /** The commits that a rollback goes back to. */
  commits?: Commits;
  /** Modules to try again although they failed with the same inputs. */
  retry: readonly string[];
  /** Services and containers, by target, that keep going down and are not to be started again. */
  leaveDown?: readonly string[];
}

export function waitsForPerson(state: State): boolean {
  return state === "Held" || state === "Drifted" || state === "Blocked" || state === "AwaitingApproval";
}
