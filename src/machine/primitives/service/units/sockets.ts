// systemd will not open a socket while the service that it is for runs, so that service must stop first.
import { isRunning, type UnitAction } from "../../../../model/unit.ts";
import { UnitGraph, type Units } from "./graph.ts";
import { servicesOf } from "./outcome.ts";
import { transactionOf } from "./transaction.ts";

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
