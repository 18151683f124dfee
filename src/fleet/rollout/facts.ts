import type { MachineReport, PlanSummary, ReportedModule, ReportedPlan } from "../../model/machine.ts";
import { waitsForPerson } from "../../model/plan.ts";
import type { Halt, PoolSpec, Rollout } from "../../model/pool.ts";

/** How long a live agent may take to answer an offer or a grant. It outlasts a watch that has gone silent. */
export const HAND_OVER_MS = 120_000;

/** For a Pool whose own spec is bad. Its slots are seen to their end, and nothing begins. */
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

/** All that is known of one machine. */
export interface Member {
  name: string;
  uid: string;
  /** It is no longer selected, and is here only because it holds a slot. */
  hasLeft?: boolean;
  /** The others that select it, or in which it holds a slot. */
  otherPools?: string[];
  /** Its revision, or why it has none. */
  target?: string;
  renderFailure?: string;
  /** The revision that it is to go back to instead, after a failed soak. `withWaysBack` works it out. */
  wayBack?: string;
  /** When it was offered `target`. */
  offeredAt?: number;
  /** Its agent counts as alive until then. Absent if it was never heard of. */
  aliveUntil?: number;
  report?: MachineReport;
  node?: NodeFacts;
  /** What is still on its Node, once a drain has looked. */
  podsLeft?: string[];
  /** What a drain of its Node would lose, where that has been looked at. */
  losses?: string[];
}

export interface PoolFacts {
  spec: PoolSpec;
  /** Absent while the modules do not render. */
  rolloutId?: string;
  /** Of the modules in use, if they can be read. */
  modulesDigest?: string;
  /** The modules differ from those of the halt, but only in ones that cannot have caused it. */
  repeatsFailure?: boolean;
  /** A cause that concerns no one machine. */
  renderFailure?: string;
  /** It is turning back, just now, to modules that every machine once had. */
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

/** The revision that it is to move to now. */
export function destinationOf({ wayBack, target }: Member): string | undefined {
  return wayBack ?? target;
}

/** Its plan, if that is for the revision that it should have. */
export function currentPlan(member: Member): ReportedPlan | undefined {
  const { report, otherPools, hasLeft } = member;
  const destination = destinationOf(member);
  if (destination === undefined || report?.offered !== destination || report.trouble) return undefined;
  return hasLeft || otherPools?.length || hasFailedToGoBack(member) ? undefined : report.plan;
}

/** It is not tried again until a person has acted. */
export function hasFailedToGoBack({ wayBack, report }: Member): boolean {
  return report?.grant?.phase === "Failed" && report.grant.revision === wayBack;
}

/** A pause or a halt stops every update. Going back is an undo, of which a pause stops only the drain. */
export function isStopped(member: Member, drains: boolean, { halt }: Rollout, { paused }: PoolSpec): boolean {
  return member.wayBack === undefined ? paused || halt !== undefined : paused && drains;
}

/** The cause comes before the modules that only need it. */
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

export function limitOf({ maxUnavailable }: PoolSpec, machines: number): number {
  const given =
    typeof maxUnavailable === "number"
      ? maxUnavailable
      : (Number.parseFloat(maxUnavailable) * machines) / 100;
  return Math.max(1, Math.floor(given));
}

// After a failed soak, each canary goes back to the revision that it had. Its agent keeps that for it.

/** It has left the revision that it can go back to. */
export function hasMovedOn({ report }: Member): boolean {
  return report?.previous !== undefined && report.previous !== report.applied;
}

export function withWayBack(member: Member, rollout: Rollout | undefined): Member {
  const goesBack = rollout?.halt?.soakFailedAt !== undefined && rollout.canaries.includes(member.name);
  return goesBack ? { ...member, wayBack: member.report?.previous } : member;
}

export function withWaysBack(facts: PoolFacts, rollout: Rollout): PoolFacts {
  return { ...facts, members: facts.members.map((member) => withWayBack(member, rollout)) };
}
