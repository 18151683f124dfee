import { MACHINE } from "#model/address.ts";
import type { Disk } from "#model/disk.ts";
import type { Disruption } from "#model/disruption.ts";
import { containerDisruptions, withHiddenData } from "../../primitives/container/runtime.ts";
import type { Demand } from "../../primitives/primitive.ts";
import { collateralOf, collateralOfReboot } from "../../primitives/service/blast.ts";
import { definitionOf, unitFilesOf } from "../../primitives/service/units/files.ts";
import { isMount, riskOfMount, type MountSide } from "../../primitives/service/units/mounts.ts";
import { asSkipped, isSkipped } from "../skipped.ts";
import { riskOf } from "./programs.ts";
import type { Reader } from "./readers.ts";
import { Forecast } from "./forecast.ts";

/** The consumer's own disruption, if it has one, and then the collateral. */
export function disruptionsOf(forecast: Forecast, reader: Reader, demand: Demand): Disruption[] {
  const disruptions = reader.consumer.type === "task" ? [] : causedBy(demand, reader, forecast);
  return isSkipped(forecast.input.observation, reader.consumer, demand.verb)
    ? disruptions.map(asSkipped)
    : disruptions;
}

function causedBy(
  { verb, because, container, risk: doubt }: Demand,
  reader: Reader,
  forecast: Forecast,
): Disruption[] {
  const { target, consumer, instance } = reader;
  if (verb === "watch") return [];
  const running = forecast.running();
  if (verb === "reboot") {
    const why = `${because}, which ${consumer.name} reads`;
    return [
      { target: MACHINE, action: verb, because: why, collateral: false },
      ...(running ? collateralOfReboot(running) : []),
    ];
  }
  const change = container?.step;
  const action =
    verb !== "replace" ? verb : (change?.spec ?? change?.original?.running) ? "recreate" : "stop";
  const hasEffect = action === "start" || instance !== undefined;
  const risk = hasEffect
    ? (riskOf(reader, action) ?? riskToFiles(forecast, reader, verb) ?? doubt)
    : undefined;
  const own: Disruption[] = [];
  // A start stops nothing, and is shown only where it destroys something.
  if (risk)
    own.push({
      target,
      action: action === "start" ? "restart" : action,
      because: `${because}; it ${risk}`,
      collateral: false,
      risk,
      ...(action === "start" && { starts: true }),
    });
  else if (action !== "start" && instance !== undefined)
    own.push({ target, action, because, collateral: false });
  if (running === undefined) return own;
  if (consumer.type === "container" && action !== "reload")
    return containerDisruptions(running, consumer.name, action === "start" ? "restart" : action, change, own);
  const hasJob =
    consumer.type === "unit" && verb !== "replace" && !(verb === "reload" && reader.program?.reload);
  return hasJob ? withHiddenData(running, [...own, ...collateralOf(running, consumer.name, verb)]) : own;
}

function riskToFiles(
  { writes, after }: Forecast,
  { consumer }: Reader,
  verb: Demand["verb"],
): string | undefined {
  const { type, name } = consumer;
  if (type !== "unit" || !isMount(name) || (verb !== "start" && verb !== "stop" && verb !== "restart"))
    return undefined;
  const sideOf = (disk: Disk): MountSide => ({
    disk,
    definition: definitionOf(unitFilesOf(disk, name).sections),
  });
  return riskOfMount(name, verb, sideOf(writes.before), sideOf(after));
}
