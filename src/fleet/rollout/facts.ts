import type { MachineReport, PlanSummary, ReportedModule, ReportedPlan } from "#model/machine.ts";
import { waitsForPerson } from "#model/plan.ts";
import type { Halt, PoolSpec, Rollout } from "#model/pool.ts";

/** How long a live agent may take to answer an offer or a grant. It leaves time to replace a dead connection. */
export const ANSWER_MS = 120_000;

/** Stands in for an invalid spec. Open slots run to their end, and nothing new begins. */
export const STOPPED: PoolSpec = {
  moduleSelector: {},
  machineSelector: {},
  maxUnavailable: 1,
  paused: true,
  allow: "none",
  drainTimeout: 0,
  rebootTimeout: 0,
  approved: [],
};

export interface NodeFacts {
  cordon?: "ours" | "theirs";
  trouble?: "NotReady" | "NetworkUnavailable" | "DiskPressure";
  boot?: string;
}

/** One machine of a pool. */
export interface Member {
  name: string;
  uid: string;
  /** It is no longer selected, and is here only because it holds a slot. */
  hasLeft?: boolean;
  /** The other pools that select it, or in which it holds a slot. */
  otherPools?: string[];
  /** The revision that it should have. Without one, `renderFailure` or `awaitedFacts` says why. */
  target?: string;
  renderFailure?: string;
  awaitedFacts?: string;
  /** The modules that `target` lacks because their `when` does not hold. */
  leftOut?: readonly string[];
  /** The revision that it reverts to instead, after a failed soak. */
  revertTo?: string;
  /** When it was offered `target`. */
  offeredAt?: number;
  /** Its agent counts as alive until then. Absent if it was never heard of. */
  aliveUntil?: number;
  report?: MachineReport;
  node?: NodeFacts;
  /** The pods that are still on its Node, once a drain has listed them. */
  podsLeft?: string[];
  /** What a drain of its Node would lose, where that has been looked at. */
  losses?: string[];
}

export interface PoolFacts {
  spec: PoolSpec;
  /** Absent while the modules do not render. */
  rolloutId?: string;
  /** The digest of the modules in use, if they can be read. */
  modulesDigest?: string;
  /** The modules differ from those of the halt, but only in ones that cannot have caused it. */
  repeatsFailure?: boolean;
  /** Why the whole pool does not render. */
  renderFailure?: string;
  /** The pool is just now rolling back to modules that every machine once had. */
  isKnownGood?: boolean;
  /** The modules that a rollback keeps as they were earlier. */
  rolledBack?: readonly string[];
  before?: Rollout;
  /** Sorted by name. */
  members: readonly Member[];
  now: number;
}

export function isAlive({ aliveUntil }: Member, now: number): boolean {
  return aliveUntil !== undefined && now < aliveUntil;
}

export function isUpdated({ target, report, otherPools }: Member): boolean {
  return target !== undefined && report?.applied === target && !otherPools?.length;
}

export function destinationOf({ revertTo, target }: Member): string | undefined {
  return revertTo ?? target;
}

/** Its plan, if that is for the revision that it should have. */
export function currentPlan(member: Member): ReportedPlan | undefined {
  const { report, otherPools, hasLeft } = member;
  const destination = destinationOf(member);
  if (destination === undefined || report?.offered !== destination || report.trouble) return undefined;
  return hasLeft || otherPools?.length || hasFailedToRevert(member) ? undefined : report.plan;
}

/** A failed revert is not tried again until a person has acted. */
export function hasFailedToRevert({ revertTo, report }: Member): boolean {
  return report?.grant?.phase === "Failed" && report.grant.revision === revertTo;
}

/** A pause or a halt stops every update. A revert is an undo, so only a pause stops it, and only if it drains. */
export function isStopped(
  member: Member,
  { halt }: Rollout,
  { paused }: PoolSpec,
  { drains = false } = {},
): boolean {
  return member.revertTo === undefined ? paused || halt !== undefined : paused && drains;
}

/** Prefers a module that waits for its own reason to one that only needs such a module. */
export function waitingModule({ report }: Member): ReportedModule | undefined {
  const waiting = report?.modules.filter(({ state }) => waitsForPerson(state));
  return waiting?.find(({ reason }) => reason !== "NeedsModule") ?? waiting?.[0];
}

export function failureOf({ report }: Member): string | undefined {
  const failed = report?.modules.find(({ state }) => state === "Failed");
  if (failed) return `module ${failed.name} failed: ${failed.message}`;
  return report?.grant?.phase === "Failed" && report.applied === undefined ? report.grant.message : undefined;
}

export function haltAt({ name }: Member, revision: string, message: string, facts: PoolFacts): Halt {
  return { machine: name, revision, message, modules: facts.modulesDigest, resumed: facts.spec.resumed };
}

export function willDrain({ node }: Pick<Member, "node">, plan: PlanSummary): boolean {
  return node !== undefined && (plan.disruptionLevel ?? plan.level) === "cutover";
}

export function budgetOf({ maxUnavailable }: PoolSpec, machines: number): number {
  const given =
    typeof maxUnavailable === "number"
      ? maxUnavailable
      : (Number.parseFloat(maxUnavailable) * machines) / 100;
  return Math.max(1, Math.floor(given));
}

/** A canary keeps the revision that it had before, so that it can revert if its soak fails. */
export function canRevert({ report }: Member): boolean {
  return report?.previous !== undefined && report.previous !== report.applied;
}

export function withRevert(member: Member, rollout: Rollout | undefined): Member {
  const goesBack = rollout?.halt?.soakFailedAt !== undefined && rollout.canaries.includes(member.name);
  return goesBack ? { ...member, revertTo: member.report?.previous } : member;
}

export function withReverts(facts: PoolFacts, rollout: Rollout): PoolFacts {
  return { ...facts, members: facts.members.map((member) => withRevert(member, rollout)) };
}
