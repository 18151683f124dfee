// The jobs that systemd gathers for one request, before it prunes them.
import type { Relation, Unit, UnitAction } from "#model/unit.ts";
import type { Edge, UnitGraph } from "./graph.ts";

/** `verify` only checks that a unit is up, for `Requisite`. */
export type JobType = UnitAction | "verify";

export interface UnitJob {
  unit: Unit;
  type: JobType;
  pulls: Pull[];
}

export interface Pull {
  job: UnitJob;
  relation: Relation;
  /** The job that pulled cannot go on without it. */
  essential: boolean;
}

/** From this version on, `PropagatesStopTo` acts on a restart too, but only along a chain that begins at the request. */
const GENTLE_STOP_SINCE = 254;
/** Before this version, a wanted unit is started even if one that it requires is missing. */
const DROPS_BROKEN_JOBS_SINCE = 254;

/** Every job, the requested one first. None if systemd refuses because a required unit is missing or masked. */
export function gatherJobs(
  graph: UnitGraph,
  running: ReadonlySet<Unit>,
  unit: Unit,
  action: UnitAction,
): UnitJob[] {
  const gatherer = new Gatherer(graph, running);
  return gatherer.request(unit, action) ? gatherer.jobs() : [];
}

class Gatherer {
  readonly #graph: UnitGraph;
  readonly #running: ReadonlySet<Unit>;
  readonly #version: number;
  readonly #jobs = new Map<string, UnitJob>();

  constructor(graph: UnitGraph, running: ReadonlySet<Unit>) {
    this.#graph = graph;
    this.#running = running;
    this.#version = graph.units.find((unit) => unit.systemdVersion)?.systemdVersion ?? Infinity;
  }

  jobs(): UnitJob[] {
    return [...this.#jobs.values()];
  }

  request(unit: Unit, type: UnitAction): boolean {
    return (
      isLoadedFor(unit, type) &&
      applies(unit, type) &&
      this.#expand(this.#create(unit, type), { passesStops: true })
    );
  }

  /** Returns false if the job is impossible. A job that does not apply to its unit is left out, and is not a failure. */
  #pull(by: UnitJob, type: JobType, { unit, relation }: Edge, need: "essential" | "optional"): boolean {
    if (!isLoadedFor(unit, type)) return false;
    if (!applies(unit, type)) return true;
    const known = this.#find(unit, type);
    const job = known ?? this.#create(unit, type);
    by.pulls.push({ job, relation, essential: need === "essential" });
    return known !== undefined || this.#expand(job, { passesStops: relation === "PropagatesStopTo" });
  }

  #expand(job: UnitJob, { passesStops }: { passesStops: boolean }): boolean {
    const { type, unit } = job;
    if ((type === "start" || type === "restart") && !this.#pullForStart(job)) {
      if (this.#version >= DROPS_BROKEN_JOBS_SINCE) this.#jobs.delete(`${type} ${unit.name}`);
      return false;
    }
    if (type === "reload") {
      for (const edge of this.#graph.dependencies(unit, "PropagatesReloadTo")) {
        if (this.#running.has(edge.unit)) this.#pull(job, "reload", edge, "optional");
      }
    }
    if (type !== "stop" && type !== "restart") return true;
    const dependents = this.#graph
      .dependents(unit, "Requires", "Requisite", "BindsTo", "PartOf")
      .filter((edge) => type === "stop" || this.#running.has(edge.unit));
    return (
      dependents.every((edge) => this.#pull(job, type, edge, "essential")) && this.#passStop(job, passesStops)
    );
  }

  #pullForStart(job: UnitJob): boolean {
    const dependencies = (...relations: Relation[]): Edge[] =>
      this.#graph.dependencies(job.unit, ...relations);
    if (!dependencies("Requires", "BindsTo").every((edge) => this.#pull(job, "start", edge, "essential")))
      return false;
    for (const edge of dependencies("Wants", "Upholds")) this.#pull(job, "start", edge, "optional");
    if (!dependencies("Requisite").every((edge) => this.#pull(job, "verify", edge, "essential")))
      return false;
    for (const edge of dependencies("Conflicts")) this.#pull(job, "stop", edge, "essential");
    for (const edge of this.#graph.dependents(job.unit, "Conflicts"))
      this.#pull(job, "stop", edge, "optional");
    return true;
  }

  #passStop(job: UnitJob, passesStops: boolean): boolean {
    const edges = this.#graph.dependencies(job.unit, "PropagatesStopTo");
    if (this.#version < GENTLE_STOP_SINCE) {
      return job.type !== "stop" || edges.every((edge) => this.#pull(job, "stop", edge, "essential"));
    }
    if (!passesStops) return true;
    return edges.every((edge) => {
      if (this.#find(edge.unit, "stop") || this.#find(edge.unit, "restart")) return true;
      return this.#pull(job, this.#find(edge.unit, "start") ? "restart" : "stop", edge, "essential");
    });
  }

  #find(unit: Unit, type: JobType): UnitJob | undefined {
    return this.#jobs.get(`${type} ${unit.name}`);
  }

  #create(unit: Unit, type: JobType): UnitJob {
    const job = { unit, type, pulls: [] };
    this.#jobs.set(`${type} ${unit.name}`, job);
    return job;
  }
}

function isLoadedFor(unit: Unit, type: JobType): boolean {
  return type === "stop" || unit.loadState === "loaded";
}

function applies({ name, canReload }: Unit, type: JobType): boolean {
  if (type === "reload") return canReload;
  // systemd only watches scopes and devices, and cannot restart them.
  return type !== "restart" || !/\.(scope|device)$/.test(name);
}
