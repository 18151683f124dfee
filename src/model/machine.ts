// What a machine and the controller tell each other. docs/fleets.md describes the hand-over.
import type { Disruption, Level } from "./disruption.ts";
import type { Facts } from "./facts.ts";
import type { ModuleStatus, State } from "./plan.ts";

export type OverrideType = "take" | "force";

/** A take or force that a person has asked for, in an annotation of the Machine. */
export interface RemoteOverride {
  type: OverrideType;
  module: string;
  /** The evidence that the machine had reported. It covers that and nothing else. */
  saw: string;
  user: string;
  reason?: string;
}

export interface Grant {
  number: number;
  revision: string;
  plan: string;
  /** The pool has been paused or halted since. The machine declines it, unless it has begun. */
  withdrawn?: boolean;
}

/** From the controller. It travels with the revision, in the machine's Secret. */
export interface Orders {
  version: 1;
  pool: string;
  revision: string;
  offeredAt: string;
  grant?: Grant;
  overrides?: RemoteOverride[];
  /** It is a canary. It checks its health more often, and keeps the revision that it had before. */
  soak?: boolean;
  /** The soak that is under way. Once that is over, the canary checks its health a last time and answers. */
  soaking?: { since: string; isOver?: boolean };
  /** The soak failed, so what is on offer is the revision that the machine had before. */
  goBack?: boolean;
  /** The modules that `pool rollback` has set back. One of them that the revision lacks was not merely left out. */
  rolledBack?: readonly string[];
  asked?: Asked;
}

/** Over SSH: the command that a person runs now. It holds for one grant. */
export interface Asked {
  /** For the history. */
  command: string;
  reason?: string;
  take?: string[];
  force?: string[];
  release?: string[];
  keep?: boolean;
  /** Tries again what an outside cause blocked. */
  retry?: true;
}

export interface ReportedModule extends ModuleStatus {
  /** A keyed fingerprint of what a take, or a force, would overwrite. */
  evidence?: Partial<Record<OverrideType, string>>;
}

/** Only a preview has `clients`, since a status would have to be written at each new connection. */
export type ReportedDisruption = Pick<
  Disruption,
  "target" | "action" | "collateral" | "returns" | "skipped" | "undeclared" | "clients"
>;

/** What a machine would do. It names things, and holds no contents. */
export interface PlanSummary {
  level: Level;
  /** How many resources change. */
  changes: number;
  /** The first of them. */
  resources: string[];
  disruptions: ReportedDisruption[];
  /** The modules that it releases because the pool no longer gives them. That makes it a cutover. */
  omitted?: string[];
  /** The generated values that it drops, or replaces other than by a rotation. That makes it one too. */
  lostValues?: string[];
  /** Its level by what it disturbs alone, where those have raised it. Only this calls for a drain. */
  disruptionLevel?: Level;
}

export interface ReportedPlan extends PlanSummary {
  id: string;
  /** Without what `--root` skips. */
  levelToApprove: Level;
  /** With the overrides that were given, no module would be left waiting. */
  isWhole?: boolean;
}

export interface GrantAnswer {
  number: number;
  revision: string;
  phase: "Applying" | "Rebooting" | "Done" | "Failed" | "Declined";
  /** The ledger's, when it began. */
  sequence?: number;
  message?: string;
}

/** What a canary has seen of one soak. */
export interface SoakAnswer {
  /** Names the soak. */
  since: string;
  /** The first failure in it, which stays even if the machine has recovered. */
  failure?: string;
  /** It was healthy throughout, and in a check that began after the end. */
  passed?: boolean;
}

/** For `pool plan`. */
export interface PreviewAnswer extends PlanSummary {
  id: string;
  /** The modules that would wait. */
  waiting: ModuleStatus[];
  error?: string;
}

/** Of the generated certificates that a revision holds, the one that is due first. */
export interface Expiry {
  /** Two-thirds of its life. */
  due: string;
  expires: string;
}

/** A Machine's status, which only its agent writes. */
export interface MachineReport {
  version: 1;
  agentVersion: string;
  pool?: string;
  state: State | "Applying" | "Rebooting";
  reason: string;
  message: string;
  /** The revision that `modules` and `plan` are about. */
  offered?: string;
  /** The revision that the machine keeps, if every module of it has been applied. */
  applied?: string;
  /** The revision that it had before it became a canary, and can go back to. */
  previous?: string;
  modules: ReportedModule[];
  /** What it would do now, if it were granted. */
  plan?: ReportedPlan;
  grant?: GrantAnswer;
  /** Why it cannot serve: something of ours is down, or fails its health check. */
  unwell?: string;
  soak?: SoakAnswer;
  certificate?: Expiry;
  /** Why the agent cannot work at all. */
  trouble?: string;
  previews?: PreviewAnswer[];
  facts?: Partial<Facts>;
}

export function isUnderway(
  answer: GrantAnswer | undefined,
): answer is GrantAnswer & { phase: "Applying" | "Rebooting" } {
  return answer?.phase === "Applying" || answer?.phase === "Rebooting";
}

export function stillApplies(
  { type, module, saw }: RemoteOverride,
  modules: readonly ReportedModule[],
): boolean {
  return modules.some(({ name, evidence }) => name === module && evidence?.[type] === saw);
}

/** Marks the kept modules that came from a pool. Only those are released when the pool drops them. */
export const FLEET_LABEL = "lightfoot.dev/fleet";

/** Of each text and each list in a report. */
export const REPORT_LIMITS = { text: 1024, items: 500 };

export function cutToLimits<T>(report: T): T {
  const text = JSON.stringify(report ?? null, (_key, value: unknown) => {
    if (typeof value === "string") return value.slice(0, REPORT_LIMITS.text).replace(/\p{Cs}/gu, "\ufffd");
    return Array.isArray(value) ? value.slice(0, REPORT_LIMITS.items) : value;
  });
  return JSON.parse(text) as T;
}

/** A ConfigMap that is kept with them and in the same write, so that the machine's own disk says which revision it has. */
export const REVISION_MARKER = "lightfoot-revision";
