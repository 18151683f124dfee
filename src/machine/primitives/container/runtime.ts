// What a change to services means for Docker and its containers. The planner knows Docker only through this file.
import { DAEMON_JSON, DOCKER_TARGET, DOCKER_UNIT } from "#config/programs/docker.ts";
import { hasType, type Target } from "#model/address.ts";
import type { ContainerStep } from "#model/container.ts";
import type { Diagnostic } from "#model/diagnostic.ts";
import type { Disk } from "#model/disk.ts";
import type { Disruption } from "#model/disruption.ts";
import type { Action } from "#model/intent.ts";
import type { Ledger } from "#model/ledger.ts";
import type { Obstacle } from "#model/reason.ts";
import { counted, listed } from "#model/wording.ts";
import type { Live } from "../input.ts";
import { unitFilesOf } from "../service/units/files.ts";
import { bridgeBlast, runtimeBlast, storageBlast, wokenByRestart } from "./blast.ts";
import { fatalSetting, liveRestoreAfter, losesRuntimesAtReload, newBridgeOf } from "./daemon.ts";
import { foreignObstacle } from "./foreign.ts";
import { guestDisruptions, guestsOf, strandedBy, type HostAction } from "./guests.ts";
import { changedStorageOf, newStorageOf } from "./storage.ts";

export { blockUnreadFiles } from "./foreign.ts";

export interface Runtime extends Pick<Live, "daemon" | "containers"> {
  /** The setting as it will be when the daemon stops. */
  liveRestore: boolean;
  /** The setting that gives Docker other storage when it next starts. */
  newStorage?: string;
  /** The setting that takes effect only if Docker starts with no container running. */
  newBridge?: string;
}

type UnitJob = { target: Target; action: string };

/** `isUnloaded` tells whether a key of the daemon's was written earlier, and has yet to take effect. */
export function runtimeAfter(
  live: Live,
  before: Disk,
  after: Disk,
  isUnloaded: (target: Target, key: string) => boolean,
): Runtime {
  const { daemon, containers } = live;
  const newStorage = daemon && newStorageOf(daemon, before, after);
  const newBridge = daemon && newBridgeOf(before, after, (key) => isUnloaded(DOCKER_TARGET, key));
  return { daemon, containers, liveRestore: liveRestoreAfter(live, before, after), newStorage, newBridge };
}

/** Whether the target is Docker, and a reload would leave it without some of its settings. */
export function isHarmedByReload(target: Target, before: Disk, after: Disk): boolean {
  return target === DOCKER_TARGET && losesRuntimesAtReload(before, after);
}

/** Whether the containers must be stopped first, since live-restore would keep them running. */
export function stopsContainersFirst(runtime: Runtime | undefined, jobs: readonly UnitJob[]): boolean {
  return runtime?.newBridge !== undefined && fateOfDocker(jobs) === "restart";
}

/** False where containers may be running that we cannot list. */
export function canSeeContainers(live: Live | undefined): live is Live {
  return live !== undefined && live.dockerTrouble?.absent !== false;
}

export function fateOfDocker(jobs: readonly UnitJob[]): "restart" | "stop" | undefined {
  const action = jobs.find(({ target }) => target === DOCKER_TARGET)?.action;
  return action === "restart" || action === "stop" ? action : undefined;
}

/** The containers that stop because Docker is among the units that these jobs stop or restart. */
export function containersStoppedBy(runtime: Runtime, jobs: readonly UnitJob[]): Disruption[] {
  const { daemon, containers, liveRestore, newStorage, newBridge } = runtime;
  const fate = fateOfDocker(jobs);
  if (fate === undefined || daemon === undefined) return [];
  const stopped =
    fate === "restart" && newStorage
      ? storageBlast(containers, newStorage)
      : fate === "restart" && newBridge && (liveRestore || daemon.liveRestore)
        ? bridgeBlast(daemon, containers, newBridge)
        : runtimeBlast(daemon, containers, fate, liveRestore, `${DOCKER_UNIT} ${fate}s`);
  return stopped.map((each) => ({ ...each, follows: DOCKER_TARGET }));
}

export function containersStoppedByReboot(
  { daemon, containers, newStorage }: Runtime,
  because: string,
): Disruption[] {
  if (newStorage) return storageBlast(containers, newStorage);
  return daemon ? runtimeBlast(daemon, containers, "reboot", false, because) : [];
}

export function withHiddenData({ newStorage }: Runtime, disruptions: Disruption[]): Disruption[] {
  if (newStorage === undefined || fateOfDocker(disruptions) !== "restart") return disruptions;
  return disruptions.map((each) => (each.target === DOCKER_TARGET ? { ...each, hidesData: true } : each));
}

/** For a stopped service. If it is Docker, new storage hides its containers at its next start, whoever starts it. */
export function storageLeftBehind(target: Target, before: Disk, after: Disk): Disruption[] {
  const isInstalled = target === DOCKER_TARGET && unitFilesOf(before, DOCKER_UNIT).fragment !== undefined;
  const setting = isInstalled ? changedStorageOf(before, after) : undefined;
  if (setting === undefined) return [];
  const because = `it is stopped, and with the new ${setting} it will not see its containers, images and volumes`;
  return [{ target, action: "restart", because, collateral: false, hidesData: true }];
}

/** The container's `own` disruption, and then those of the containers that depend on it. */
export function containerDisruptions(
  { containers, daemon }: Runtime,
  name: string,
  action: HostAction,
  change: ContainerStep | undefined,
  own: Disruption[],
): Disruption[] {
  const former = containers.find(({ id }) => id === change?.before?.id);
  // An original that returns is another container, so nothing that was joined to ours can join it.
  const guests = guestsOf(name, containers, change && !change.spec ? "stop" : action);
  return [...(former?.autoRemove ? own.map(withNoWayBack) : own), ...guestDisruptions(guests, daemon)];
}

function withNoWayBack(disruption: Disruption): Disruption {
  const because = `${disruption.because}; the original was run with --rm, so no undo or release can bring it back`;
  return { ...disruption, because, returns: "never" };
}

export function runtimeObstacle(live: Live | undefined, after: Disk, action: Action): Obstacle | undefined {
  const { consumer, verb, program, disruptions } = action;
  const { systemdTrouble, dockerTrouble } = verb === "watch" ? {} : (live ?? {});
  const [isContainer, isDaemon] = [consumer.type === "container", action.target === DOCKER_TARGET];
  // Docker asks systemd for each container's cgroup, so it could stop the old container and hang on the new one.
  if (isContainer && systemdTrouble?.absent === false)
    return { reason: "SystemdUnavailable", message: systemdTrouble.message };
  // Stopping a daemon that does not answer would stop containers that the plan cannot name.
  if (
    dockerTrouble?.absent === false &&
    (isContainer || isDaemon || verb === "reboot" || fateOfDocker(disruptions))
  )
    return { reason: "DockerUnavailable", message: dockerTrouble.message };
  return (
    (live && foreignObstacle(after, action)) ??
    (isDaemon && program ? fatalSetting(live, after, program.keys) : undefined)
  );
}

/** Blocks the modules that recreate a container while Docker's storage changes, since it would lose its data. */
export function storageObstacles(actions: readonly Action[]): [string, Obstacle][] {
  const move = actions.find(({ movesStorage }) => movesStorage);
  return actions.flatMap(({ container, verb, modules, consumer }) => {
    const needsFormer = container
      ? ((container.spec && container.before) ?? container.original)
      : verb === "start";
    if (!move || consumer.type !== "container" || !needsFormer) return [];
    const message = `container ${consumer.name} and its volumes would be out of Docker's sight once module ${move.modules.join(", ")} has changed its storage; make one of the two changes first`;
    return modules.map((module): [string, Obstacle] => [module, { reason: "StorageChanged", message }]);
  });
}

/** Whether a container of ours may be lost, or found again, so that its module must be judged once more. */
export function changesOurContainers(actions: readonly Action[], ledger: Ledger): boolean {
  const ours: Target[] = [...ledger.claims.keys()].filter((id) => hasType(id, "container"));
  return actions.some(
    ({ disruptions, movesStorage }) =>
      (movesStorage && ours.length > 0) ||
      disruptions.some(({ target, returns }) => returns === "never" && ours.includes(target)),
  );
}

export function runtimeWarnings(
  { daemon, containers, newBridge }: Runtime,
  { disruptions, movesStorage }: Action,
): Diagnostic[] {
  if (daemon === undefined || movesStorage || fateOfDocker(disruptions) !== "restart") return [];
  const warnings: Diagnostic[] = [];
  const stopping = disruptions.filter(({ target }) => hasType(target, "container")).length;
  const spared = stopping - runtimeBlast(daemon, containers, "restart", true, "").length;
  if (spared > 0 && !newBridge && !daemon.liveRestore && !daemon.swarm) {
    warnings.push({
      message: `live-restore would keep ${counted(spared, "container")} running while Docker restarts`,
      hint: `Turning it on needs only a reload:\nedits:\n  - path: ${DAEMON_JSON}\n    set: {live-restore: true}`,
    });
  }
  const woken = wokenByRestart(containers);
  const wakes = `Docker will start ${woken.join(", ")}, stopped now, for their restart policy is always`;
  if (woken.length > 0) warnings.push({ message: wakes });
  return warnings;
}

/** Warns of the containers and the data that the action leaves out of reach. */
export function lossWarnings({ containers, newStorage }: Runtime, action: Action): Diagnostic[] {
  const { name } = action.consumer;
  const warnings: Diagnostic[] = [];
  const stranded = action.container ? strandedBy(name, containers).map((each) => each.name) : [];
  if (stranded.length > 0) {
    warnings.push({
      message: `${listed(stranded)}, stopped now, cannot start without this very container ${name}, and must be made again`,
    });
  }
  if (action.movesStorage) {
    warnings.push({
      message: `with the new ${newStorage}, Docker will not see the containers, images and volumes that it has now`,
      hint: "Nothing is deleted: they are there again once the setting is put back.",
    });
  }
  return warnings;
}
