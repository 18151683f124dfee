import type { Condition } from "./condition.ts";
import type { Level } from "./disruption.ts";

export interface Selector {
  matchLabels?: Record<string, string>;
  matchExpressions?: {
    key: string;
    operator: "In" | "NotIn" | "Exists" | "DoesNotExist";
    values?: string[];
  }[];
}

/** With its defaults filled in, and its times in milliseconds. */
export interface PoolSpec {
  moduleSelector: Selector;
  machineSelector: Selector;
  /** Defaults for its machines' `vars`. */
  vars?: Record<string, unknown>;
  /** A count, or a percentage such as `10%`. */
  maxUnavailable: number | string;
  paused: boolean;
  allow: Level;
  canary?: { machines: number; soak: number };
  drainTimeout: number;
  rebootTimeout: number;
  /** The IDs of plans. Each is void once it has been used. */
  approved: string[];
  /** A new value lifts a halt. */
  resumed?: string;
  /** Asks for the modules of revision `to`. It is taken up while the selected modules are revision `from`. */
  rollback?: { from: string; to: string };
}

/** One machine's share of the budget. It is stored before anything is done, and kept until the machine has answered. */
export interface Slot {
  machine: string;
  uid: string;
  phase: "Draining" | "Granted" | "Returning" | "Uncordoning";
  /** When the phase began. */
  since: string;
  /** Of the grant. One more than the last that the machine answered. */
  number: number;
  revision: string;
  plan: string;
  level: Level;
  reboots?: boolean;
  /** Its Node is drained first. */
  drains?: boolean;
  /** The Node's boot before the reboot, since a Node that is rebooting still looks Ready. */
  boot?: string;
  /** What a person agreed may stop. A drain may shorten the plan's list, which needs no new approval. */
  approvedStops?: string[];
  /** The machine runs a revision that was never proven, so the undo of a failure does not take it far enough back. */
  fromUnproven?: boolean;
}

export interface Halt {
  machine: string;
  revision: string;
  message: string;
  /** The digest of the pool's modules at the time. */
  modules?: string;
  /** The pool's `spec.resumed` at the time. */
  resumed?: string;
  /** When a canary failed its health. From then on the canaries go back to what they had. */
  soakFailedAt?: string;
}

export interface Unwell {
  machine: string;
  /** It fell ill after its update, while the rollout went on, so the revision may be the cause. */
  isSuspect?: boolean;
}

/** All that a rollout remembers. It is in the pool's status, so each change is checked against the one before. */
export interface Rollout {
  version: 1;
  /** A fingerprint of the modules and of the shared values that they read. */
  id: string;
  slots: Slot[];
  canaries: string[];
  soakingSince?: string;
  /** How many canaries have passed their soak, while more are to come. */
  passed?: number;
  /** It needs no canary, or no longer. */
  proven: boolean;
  halt?: Halt;
  unwell?: Unwell[];
}

/** A set of modules that the pool has selected, or that a rollback has made of those. */
export interface PoolRevision {
  /** `NUMBER-DIGEST`. */
  name: string;
  published: string;
  /** Every machine once had it. */
  completed?: boolean;
  /** The ID of the rollout that completed it, which stands for the shared values too. */
  rollout?: string;
  /** The fleet-wide secrets that had been made for it. */
  generated?: string[];
}

export interface PoolCounts {
  machineCount: number;
  updatedMachineCount: number;
  updatingMachineCount: number;
  readyMachineCount: number;
  unavailableMachineCount: number;
  degradedMachineCount: number;
}

export interface PoolObstacle {
  reason: string;
  message: string;
  /** Without it, every machine. */
  machines?: string[];
}

export interface PoolStatus extends PoolCounts {
  /** The one in use. */
  revision?: string;
  /** The modules that a rollback keeps as they were earlier. */
  rolledBack?: string[];
  /** Oldest first. The last is what the selector gives now. */
  revisions: PoolRevision[];
  /** What only the controller can know of single machines: that they do not render, or what blocks their drain. */
  obstacles?: PoolObstacle[];
  /** The fleet-wide secrets that were made for it. One that goes missing is not made again. */
  generated?: string[];
  /** The most pressing of the conditions' reasons. */
  reason?: string;
  conditions: Condition[];
  rollout: Rollout;
}

/** As in Kubernetes, an empty selector matches everything. */
export function selects(
  { matchLabels = {}, matchExpressions = [] }: Selector,
  labels: Record<string, string> = {},
): boolean {
  const valueOf = (key: string): string | undefined => (Object.hasOwn(labels, key) ? labels[key] : undefined);
  for (const key in matchLabels) if (valueOf(key) !== matchLabels[key]) return false;
  return matchExpressions.every(({ key, operator, values = [] }) => {
    const value = valueOf(key);
    if (operator === "Exists" || operator === "DoesNotExist")
      return (value !== undefined) === (operator === "Exists");
    return (value !== undefined && values.includes(value)) === (operator === "In");
  });
}

export interface DrainedPod {
  /** `NAMESPACE/NAME`. */
  pod: string;
  /** `never` where no controller would make another. */
  returns: "itself" | "never";
  /** It has volumes that end with it. */
  losesData?: boolean;
}

export interface Drain {
  node: string;
  /** Absent where they may not be listed. */
  pods?: DrainedPod[];
}

export function isLoss({ returns, losesData }: DrainedPod): boolean {
  return returns === "never" || losesData === true;
}

/** An approval names each of these, in a Pool's spec and then in the slot, and covers no others. */
export function lossesOf(pods: readonly DrainedPod[]): string[] {
  return pods
    .filter(isLoss)
    .map(({ pod, returns, losesData }) => `evict ${pod} ${returns}${losesData ? " data" : ""}`)
    .toSorted();
}
