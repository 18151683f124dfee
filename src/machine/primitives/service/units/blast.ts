// What one job does to the other units. systemd has no dry run for a restart, so we work it out as it would.
import { addressOf } from "#model/address.ts";
import type { Disruption, Return } from "#model/disruption.ts";
import { isRunning, type Unit, type UnitAction } from "#model/unit.ts";
import { UnitGraph, type Units } from "./graph.ts";
import { gatherJobs } from "./jobs.ts";
import { outcomeOf, servicesOf, type JobOutcome, type JobRequest } from "./outcome.ts";
import { transactionOf, type JobCause } from "./transaction.ts";

/**
 * The other running units that the job stops, restarts or reloads. None if systemd would refuse the job.
 * Those that are `restored` come last, in the order in which to start them. `inTheWay` are stopped before the unit starts.
 */
export function unitBlast(
  units: Units,
  name: string,
  action: UnitAction,
  inTheWay: readonly string[] = [],
): Disruption[] {
  const { graph, unit, outcome } = simulate(units, name, action, inTheWay);
  const restored = restorable(graph, outcome, unit);
  const others = (affected: ReadonlyMap<Unit, unknown>): Unit[] =>
    graph.units.filter((each) => each !== unit && isRunning(each) && affected.has(each));
  const fateOf = (each: Unit): Return => {
    if (outcome.running.has(each)) return "itself";
    // One that refuses to be started by hand comes back with the restored unit that needs it.
    return restored.has(each) ? (each.canStart ? "restored" : "itself") : "never";
  };
  const stops = [...others(outcome.stopped).filter((each) => !restored.has(each)), ...restored].map(
    (each): Disruption => {
      const returns = fateOf(each);
      const stop = collateral(each, outcome.stopped.get(each));
      return { ...stop, action: returns === "never" ? "stop" : "restart", returns };
    },
  );
  const reloads = others(outcome.reloaded).map((each) => collateral(each, outcome.reloaded.get(each)));
  return [...reloads.map((reload): Disruption => ({ ...reload, action: "reload" })), ...stops];
}

/** Whether the job would have to both stop and start some unit, which systemd refuses. */
export function contradictsItself(units: Units, name: string, action: UnitAction): boolean {
  return (["ascending", "descending"] as const).every((order) => {
    const graph = new UnitGraph(units, order);
    const request = [graph, new Set(graph.units.filter(isRunning)), graph.unit(name), action] as const;
    return transactionOf(...request).size === 0 && [...gatherJobs(...request)].length > 0;
  });
}

interface Simulation {
  graph: UnitGraph;
  unit: Unit;
  outcome: JobOutcome;
}

/**
 * systemd walks a unit's dependencies in the order of a hash table, and in a few tangled graphs the outcome depends on
 * that. We try two opposite orders, and report the one that stops more.
 */
export function simulate(
  units: Units,
  name: string,
  action: UnitAction,
  inTheWay: readonly string[] = [],
): Simulation {
  const simulateOn = (graph: UnitGraph): Simulation => {
    const unit = graph.unit(name);
    const running = new Set(graph.units.filter(isRunning));
    const cause: JobCause = { unit, action, relation: "Triggers" };
    const stops = inTheWay.map((each): JobRequest => ({ unit: graph.unit(each), action: "stop", cause }));
    const requests: JobRequest[] =
      stops.length === 0
        ? [{ unit, action }]
        : [{ unit, action: "stop" }, ...stops, { unit, action: "start" }];
    return { graph, unit, outcome: outcomeOf(graph, running, ...requests) };
  };
  const one = simulateOn(new UnitGraph(units, "ascending"));
  const other = simulateOn(new UnitGraph(units, "descending"));
  return other.outcome.stopped.size > one.outcome.stopped.size ? other : one;
}

/** Tries to start each unit that stays down, once what took it down is back. A start must stop nothing more. */
function restorable(
  graph: UnitGraph,
  { running: afterJob, stopped }: JobOutcome,
  requested: Unit,
): Set<Unit> {
  const restored = new Set<Unit>();
  const down = graph.units.filter(
    (unit) => unit !== requested && isRunning(unit) && stopped.has(unit) && !afterJob.has(unit),
  );
  let running = afterJob;
  for (let size = -1; restored.size > size;) {
    size = restored.size;
    for (const unit of down) {
      const cause = stopped.get(unit);
      if (cause === undefined || cause.relation === "Conflicts" || !running.has(cause.unit)) continue;
      // systemd forgets a transient unit when it stops.
      if (running.has(unit) || !unit.canStart || unit.enablement === "transient") continue;
      const attempt = outcomeOf(graph, running, { unit, action: "start" });
      if (!attempt.running.has(unit) || [...attempt.stopped.keys()].some((each) => running.has(each)))
        continue;
      running = attempt.running;
      for (const each of [unit, ...down]) if (running.has(each)) restored.add(each);
    }
  }
  return restored;
}

function collateral({ name }: Unit, cause: JobCause | undefined): Omit<Disruption, "action"> {
  const because = cause === undefined ? "" : `${cause.unit.name} ${cause.action}s (${cause.relation})`;
  const follows = cause && addressOf("service", cause.unit.name);
  return { target: addressOf("service", name), because, collateral: true, follows };
}

export function isSocket(name: string): boolean {
  return name.endsWith(".socket");
}

/** The running services that would make the job on a socket fail. One that the job restarts anyway is not among them. */
export function servicesInTheWay(units: Units, name: string, action: UnitAction): string[] {
  if (!isSocket(name)) return [];
  const graph = new UnitGraph(units, "ascending");
  const socket = graph.unit(name);
  if (action !== "restart" && (action !== "start" || isRunning(socket))) return [];
  const jobs = transactionOf(graph, new Set(graph.units.filter(isRunning)), socket, action);
  return servicesOf(graph, socket).flatMap((service) =>
    isRunning(service) && !jobs.has(service) ? service.name : [],
  );
}
