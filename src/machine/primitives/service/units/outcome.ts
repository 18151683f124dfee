// What a request leaves behind: its jobs run, some fail, and systemd then acts on what it finds.
import type { Unit, UnitAction } from "#model/unit.ts";
import type { Edge, UnitGraph } from "./graph.ts";
import { type JobCause, type UnitJobs, transactionOf } from "./transaction.ts";

const NEEDS = ["Requires", "Requisite", "BindsTo", "Wants", "Upholds"] as const;

export interface JobOutcome {
  running: Set<Unit>;
  /** Stopped, whether or not they run again. */
  stopped: Map<Unit, JobCause | undefined>;
  reloaded: Map<Unit, JobCause | undefined>;
  started: Set<Unit>;
}

export interface JobRequest {
  unit: Unit;
  action: UnitAction;
  cause?: JobCause;
}

/** Each request is made once the one before it has run its course. */
export function outcomeOf(
  graph: UnitGraph,
  running: ReadonlySet<Unit>,
  ...requests: JobRequest[]
): JobOutcome {
  const outcome: JobOutcome = {
    running: new Set(running),
    stopped: new Map(),
    reloaded: new Map(),
    started: new Set(),
  };
  // Each sort of follow-up happens once to a unit, since units can be made to stop and start each other for ever.
  const done = new Set<string>();
  const keyOf = ({ unit, cause }: JobRequest): string => `${cause?.relation} ${unit.name}`;
  for (const request of requests) {
    for (let next: JobRequest | undefined = request; next !== undefined;) {
      done.add(keyOf(next));
      run(graph, outcome, next);
      next = followUps(graph, outcome).find((each) => !done.has(keyOf(each)));
    }
  }
  return outcome;
}

function run(graph: UnitGraph, outcome: JobOutcome, request: JobRequest): void {
  const transaction = transactionOf(graph, outcome.running, request.unit, request.action);
  const failed = failedJobs(graph, outcome.running, transaction);
  for (const [unit, { type, cause = request.cause }] of transaction) {
    // Other sorts of unit only pass a reload on.
    if (type === "reload" && outcome.running.has(unit) && /\.(service|mount)$/.test(unit.name)) {
      outcome.reloaded.set(unit, cause);
    }
    if (
      (type === "stop" || type === "restart") &&
      outcome.running.delete(unit) &&
      !outcome.stopped.has(unit)
    ) {
      outcome.stopped.set(unit, cause);
    }
    if ((type === "start" || type === "restart") && !failed.has(unit) && !outcome.running.has(unit)) {
      outcome.started.add(unit);
      if (staysUp(unit)) outcome.running.add(unit);
    }
  }
}

/** A unit only waits for a dependency, and so only fails with it, if it is also ordered after it. */
function failedJobs(graph: UnitGraph, running: ReadonlySet<Unit>, transaction: UnitJobs): Set<Unit> {
  const failed = new Set<Unit>();
  const fails = (unit: Unit): boolean => {
    const earlier = new Set(graph.dependencies(unit, "After").map((edge) => edge.unit));
    return graph
      .dependencies(unit, "Requires", "Requisite", "BindsTo")
      .filter((edge) => earlier.has(edge.unit) && transaction.has(edge.unit))
      .some((edge) => failed.has(edge.unit) || (edge.relation !== "Requires" && !staysUp(edge.unit)));
  };
  const isServing = (service: Unit): boolean => running.has(service) && !transaction.has(service);
  for (let size = -1; failed.size > size;) {
    size = failed.size;
    for (const [unit, { type }] of transaction) {
      if (type === "verify" && !running.has(unit)) failed.add(unit);
      if (type !== "start" && type !== "restart") continue;
      // systemd will not open a socket while the service that it is for runs.
      if (fails(unit) || servicesOf(graph, unit).some(isServing)) failed.add(unit);
    }
  }
  return failed;
}

/** Leaves out the instances that a socket with `Accept=yes` starts, one for each connection. */
export function servicesOf(graph: UnitGraph, socket: Unit): Unit[] {
  if (!socket.name.endsWith(".socket")) return [];
  const instances = socket.name.replace(/\.socket$/, "@");
  return graph
    .dependencies(socket, "Triggers")
    .map((edge) => edge.unit)
    .filter((service) => !service.name.startsWith(instances));
}

function staysUp(unit: Unit): boolean {
  return unit.type !== "oneshot" || unit.remainAfterExit;
}

/** The requests that systemd makes of itself, about the units that have gone up or down. */
function followUps(graph: UnitGraph, { running, stopped, started }: JobOutcome): JobRequest[] {
  const requests: JobRequest[] = [];
  const isUp = (edge: Edge): boolean => running.has(edge.unit);
  const isUnneeded = (unit: Unit): boolean =>
    unit.stopWhenUnneeded && running.has(unit) && !graph.dependents(unit, ...NEEDS).some(isUp);
  for (const unit of new Set([...stopped.keys(), ...started])) {
    const add = (action: UnitAction, other: Unit, relation: JobCause["relation"], culprit = unit): void => {
      requests.push({ unit: other, action, cause: { unit: culprit, action: "stop", relation } });
    };
    if (stopped.has(unit) || !staysUp(unit)) {
      for (const edge of graph.dependencies(unit, "OnSuccess")) add("start", edge.unit, "OnSuccess");
    }
    if (running.has(unit)) {
      for (const edge of graph.dependencies(unit, "BindsTo")) {
        if (!isUp(edge)) add("stop", unit, "BindsTo", edge.unit);
      }
      if (isUnneeded(unit)) add("stop", unit, "StopWhenUnneeded");
      continue;
    }
    // The end of a oneshot's run counts as a stop.
    const passedOn = staysUp(unit) ? [] : graph.dependencies(unit, "PropagatesStopTo");
    for (const edge of [...graph.dependents(unit, "BindsTo"), ...passedOn].filter(isUp)) {
      add("stop", edge.unit, edge.relation);
    }
    for (const edge of graph.dependencies(unit, ...NEEDS)) {
      if (isUnneeded(edge.unit)) add("stop", edge.unit, "StopWhenUnneeded");
    }
    if (graph.dependents(unit, "Upholds").some(isUp)) add("start", unit, "Upholds");
  }
  return requests;
}
