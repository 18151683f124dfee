// What is left of a request's jobs once systemd has dropped the needless ones and settled the clashes.
import type { Relation, Unit, UnitAction } from "#model/unit.ts";
import type { UnitGraph } from "./graph.ts";
import { gatherJobs, type UnitJob, type JobType, type Pull } from "./jobs.ts";

/** What happens to another unit, and the dependency that carries it over. */
export interface JobCause {
  unit: Unit;
  action: JobType;
  relation: Relation | "StopWhenUnneeded";
}

/** Each unit's one job. Only the requested job has no cause. */
export type UnitJobs = Map<Unit, { type: JobType; cause: JobCause | undefined }>;

/** If a unit has several jobs, the first in this list replaces the others. */
const STRONGEST_FIRST: readonly JobType[] = ["stop", "restart", "reload", "start", "verify"];

/** Empty where systemd would refuse the request. */
export function transactionOf(
  graph: UnitGraph,
  running: ReadonlySet<Unit>,
  unit: Unit,
  action: UnitAction,
): UnitJobs {
  const gathered = gatherJobs(graph, running, unit, action);
  const [request] = gathered;
  if (request === undefined) return new Map();
  const jobs = new Set(gathered);
  const essential = reachedFrom(request, (pull) => pull.essential);
  const causes = causesFrom(request, jobs);
  dropNeedless(jobs, request, running);
  for (;;) {
    dropOrphans(jobs, request);
    const clash = firstClash(jobs);
    if (clash === undefined) break;
    const loser = loserOf(clash, jobs, essential);
    if (loser === undefined) return new Map();
    dropWithDependents(jobs, loser);
  }
  dropNeedless(jobs, request, running);
  const nearest = causesFrom(request, jobs);
  const transaction: UnitJobs = new Map();
  for (const type of STRONGEST_FIRST) {
    for (const job of jobs) {
      if (job.type !== type || transaction.has(job.unit)) continue;
      transaction.set(job.unit, { type, cause: nearest.get(job) ?? causes.get(job) });
    }
  }
  return transaction;
}

function reachedFrom(request: UnitJob, follows: (pull: Pull) => boolean): Set<UnitJob> {
  const reached = new Set([request]);
  for (const job of reached) for (const pull of job.pulls) if (follows(pull)) reached.add(pull.job);
  return reached;
}

/** By the shortest way from the request, so that no chain of causes runs in a circle. */
function causesFrom(request: UnitJob, jobs: ReadonlySet<UnitJob>): Map<UnitJob, JobCause | undefined> {
  const causes = new Map<UnitJob, JobCause | undefined>([[request, undefined]]);
  for (const { unit, type, pulls } of causes.keys()) {
    for (const { job, relation } of pulls) {
      if (jobs.has(job) && !causes.has(job)) causes.set(job, { unit, action: type, relation });
    }
  }
  return causes;
}

/** A unit's jobs go only if none of them would change anything. */
function dropNeedless(jobs: Set<UnitJob>, request: UnitJob, running: ReadonlySet<Unit>): void {
  const changes = ({ type, unit }: UnitJob): boolean =>
    type === "restart" || type === "reload" || (type === "stop") === running.has(unit);
  const busy = new Set([...jobs].filter((job) => job === request || changes(job)).map((job) => job.unit));
  for (const job of jobs) if (!busy.has(job.unit)) jobs.delete(job);
}

/**
 * Drops the jobs that nothing pulls in. As in systemd, jobs that pull each other in stay. So does a job with a newer
 * one for the same unit, since systemd looks only at the newest.
 */
function dropOrphans(jobs: Set<UnitJob>, request: UnitJob): void {
  for (let size = Infinity; jobs.size < size;) {
    size = jobs.size;
    const pulled = new Set([...jobs].flatMap(({ pulls }) => pulls.map((pull) => pull.job)));
    const newest = new Map([...jobs].map((job) => [job.unit, job]));
    for (const job of newest.values()) if (job !== request && !pulled.has(job)) jobs.delete(job);
  }
}

interface Clash {
  stop: UnitJob;
  other: UnitJob;
}

function firstClash(jobs: ReadonlySet<UnitJob>): Clash | undefined {
  const stops = new Map([...jobs].filter((job) => job.type === "stop").map((job) => [job.unit, job]));
  for (const other of jobs) {
    const stop = stops.get(other.unit);
    if (stop !== undefined && stop !== other) return { stop, other };
  }
  return undefined;
}

/** The job to drop. Undefined if the request needs both. */
function loserOf(
  { stop, other }: Clash,
  jobs: ReadonlySet<UnitJob>,
  essential: ReadonlySet<UnitJob>,
): UnitJob | undefined {
  if (essential.has(stop)) return essential.has(other) ? undefined : other;
  if (essential.has(other)) return stop;
  // Of two units that conflict and are both merely wanted, the one that declares the conflict wins.
  const isDeclared = [...jobs].some(({ pulls }) =>
    pulls.some((pull) => pull.job === stop && pull.relation === "Conflicts" && pull.essential),
  );
  return isDeclared ? other : stop;
}

function dropWithDependents(jobs: Set<UnitJob>, loser: UnitJob): void {
  jobs.delete(loser);
  for (const job of jobs) {
    if (job.pulls.some((pull) => pull.job === loser && pull.essential)) dropWithDependents(jobs, job);
  }
}
