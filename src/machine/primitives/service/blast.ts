// What else a job disturbs. The plan asks this, and the executor asks again just before it acts.
import { addressOf, MACHINE } from "#model/address.ts";
import type { Disruption } from "#model/disruption.ts";
import { isRunning, type Unit, type UnitAction } from "#model/unit.ts";
import { containersStoppedBy, containersStoppedByReboot, type Runtime } from "../container/runtime.ts";
import type { Live } from "../input.ts";
import { servicesInTheWay, unitBlast } from "./units/blast.ts";

const PULLS = ["Requires", "BindsTo", "Wants", "Upholds", "Triggers"] as const;

export function pulledInBy({ dependencies }: Unit): string[] {
  return PULLS.flatMap((relation) => dependencies[relation]);
}

export interface Running extends Runtime, Pick<Live, "units"> {}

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
        target: addressOf("service", name),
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
