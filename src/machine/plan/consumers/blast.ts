import type { Disruption } from "../../../model/disruption.ts";
import type { Live } from "../../../model/observation.ts";
import { isRunning, type Unit, type UnitAction } from "../../../model/unit.ts";
import { DOCKER_TARGET, DOCKER_UNIT } from "../../../config/programs/docker.ts";
import { runtimeBlast, storageBlast } from "../../primitives/container/blast.ts";
import { unitBlast } from "../../primitives/service/units/blast.ts";
import { servicesInTheWay } from "../../primitives/service/units/sockets.ts";

const PULLS = ["Requires", "BindsTo", "Wants", "Upholds", "Triggers"] as const;

export function pulledInBy({ dependencies }: Unit): string[] {
  return PULLS.flatMap((relation) => dependencies[relation]);
}

/** What is running, and Docker's live-restore as it will be when the daemon stops. */
export interface Running extends Pick<Live, "units" | "daemon" | "containers"> {
  liveRestore: boolean;
  /** The setting that gives Docker other storage when it next starts. */
  newStorage?: string;
}

/** What else a job on a unit disturbs: other units, and the containers under a runtime among them. */
export function collateralOf(running: Running, unit: string, action: UnitAction): Disruption[] {
  const units = unitBlast(running.units, unit, action, servicesInTheWay(running.units, unit, action));
  const docker = fateOfDocker([{ target: `service:${unit}`, action }, ...units]);
  if (docker === undefined || running.daemon === undefined) return units;
  const because = `${DOCKER_UNIT} ${docker}s`;
  const containers =
    docker === "restart" && running.newStorage
      ? storageBlast(running.containers, running.newStorage)
      : runtimeBlast(running.daemon, running.containers, docker, running.liveRestore, because);
  return [...units, ...containers.map((each) => ({ ...each, follows: DOCKER_TARGET }))];
}

export function fateOfDocker(
  affected: readonly { target: string; action: string }[],
): "restart" | "stop" | undefined {
  const action = affected.find(({ target }) => target === DOCKER_TARGET)?.action;
  return action === "restart" || action === "stop" ? action : undefined;
}

/** A reboot stops everything. This names what a person would not expect back: containers, and units that are not enabled. */
export function collateralOfReboot({ units, daemon, containers, newStorage }: Running): Disruption[] {
  const because = "the machine reboots";
  const running = [...new Set(units.values())].filter(isRunning);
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
  const stopped = [
    ...services,
    ...(newStorage ? storageBlast(containers, newStorage) : []),
    ...(daemon && !newStorage ? runtimeBlast(daemon, containers, "reboot", false, because) : []),
  ];
  return stopped.map((each) => ({ ...each, follows: "machine" }));
}
