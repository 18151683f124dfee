import { addressOf, MACHINE } from "../../../model/address.ts";
import type { Disruption } from "../../../model/disruption.ts";
import type { Live } from "../../../model/observation.ts";
import { isRunning, type Unit, type UnitAction } from "../../../model/unit.ts";
import {
  containerDisruptions,
  containersStoppedBy,
  containersStoppedByReboot,
  fateOfDocker,
  withHiddenData,
  type Runtime,
} from "../../primitives/container/runtime.ts";
import type { Demand } from "../../primitives/primitive.ts";
import { unitBlast } from "../../primitives/service/units/blast.ts";
import { servicesInTheWay } from "../../primitives/service/units/sockets.ts";
import { asSkipped, isSkipped } from "../skipped.ts";
import type { Reader } from "./readers.ts";
import { Forecast } from "./forecast.ts";

const PULLS = ["Requires", "BindsTo", "Wants", "Upholds", "Triggers"] as const;

export function pulledInBy({ dependencies }: Unit): string[] {
  return PULLS.flatMap((relation) => dependencies[relation]);
}

export interface Running extends Runtime, Pick<Live, "units"> {}

export { fateOfDocker };

/** What else a job on a unit disturbs: other units, and the containers under a runtime among them. */
export function collateralOf(running: Running, unit: string, action: UnitAction): Disruption[] {
  const units = unitBlast(running.units, unit, action, servicesInTheWay(running.units, unit, action));
  return [
    ...units,
    ...containersStoppedBy(running, [{ target: addressOf("service", unit), action }, ...units]),
  ];
}

/** A reboot stops everything. This lists what may not come back: containers, and units that are not enabled. */
export function collateralOfReboot(now: Running): Disruption[] {
  const because = "the machine reboots";
  const running = [...new Set(now.units.values())].filter(isRunning);
  const pulledIn = new Set(running.flatMap(pulledInBy));
  // A unit with no [Install] section is "static", whether something starts it or a person did.
  const isStartedByHand = ({ name, enablement, type }: Unit): boolean =>
    enablement === "static"
      ? !pulledIn.has(name) && type !== "dbus"
      : enablement === "disabled" || enablement === "transient";
  const services = running
    .filter((unit) => unit.name.endsWith(".service") && unit.type !== "oneshot" && isStartedByHand(unit))
    .map(({ name, enablement, canStart }): Disruption => {
      const returns = enablement === "transient" || !canStart ? "never" : "restored";
      return {
        target: `service:${name}`,
        action: returns === "never" ? "stop" : "restart",
        because,
        collateral: true,
        returns,
      };
    });
  return [...services, ...containersStoppedByReboot(now, because)].map((each) => ({
    ...each,
    follows: MACHINE,
  }));
}

/** The consumer's own disruption, if it has one, and then the collateral. */
export function disruptionsOf(forecast: Forecast, reader: Reader, demand: Demand): Disruption[] {
  const disruptions = reader.consumer.type === "task" ? [] : causedBy(demand, reader, forecast);
  return isSkipped(forecast.input.observation, reader.consumer, demand.verb)
    ? disruptions.map(asSkipped)
    : disruptions;
}

function causedBy({ verb, because, container }: Demand, reader: Reader, forecast: Forecast): Disruption[] {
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
  const own: Disruption[] =
    action === "start" || instance === undefined ? [] : [{ target, action, because, collateral: false }];
  if (running === undefined) return own;
  if (consumer.type === "container" && action !== "reload")
    return containerDisruptions(running, consumer.name, action === "start" ? "restart" : action, change, own);
  const hasJob =
    consumer.type === "unit" && verb !== "replace" && !(verb === "reload" && reader.program?.reload);
  return hasJob ? withHiddenData(running, [...own, ...collateralOf(running, consumer.name, verb)]) : own;
}
