import type { Disruption } from "../../../model/disruption.ts";
import { DOCKER_TARGET, DOCKER_UNIT } from "../../../config/programs/docker.ts";
import { guestDisruptions, guestsOf } from "../../primitives/container/guests.ts";
import { changedStorageOf } from "../../primitives/container/storage.ts";
import { unitFilesOf } from "../../primitives/service/units/files.ts";
import { collateralOf, collateralOfReboot, fateOfDocker } from "./blast.ts";
import type { Demand } from "./demands.ts";
import type { Reader } from "./readers.ts";
import type { Scene } from "./scene.ts";

/** The consumer's own disruption, if it has one, and then the collateral. */
export function disruptionsOf(scene: Scene, reader: Reader, demand: Demand): Disruption[] {
  const { verb, because } = demand;
  const { target, consumer, instance } = reader;
  if (verb === "watch" || consumer.type === "task") return [];
  const running = scene.running();
  if (verb === "reboot") {
    const reboot: Disruption = {
      target: "machine",
      action: "reboot",
      because: `${because}, which ${consumer.name} reads`,
      collateral: false,
    };
    return running ? [reboot, ...collateralOfReboot(running)] : [{ ...reboot, skipped: true }];
  }
  const action = verb === "replace" ? replacement(demand) : verb;
  const own: Disruption[] =
    action === "start" || instance === undefined ? [] : [{ target, action, because, collateral: false }];
  if (reader.skipped) return own.map((disruption) => ({ ...disruption, skipped: true }));
  if (running && consumer.type === "container" && action !== "reload") {
    // An original that returns is another container, which none of the guests can join.
    const fate =
      demand.container && !demand.container.step.spec ? "stop" : action === "start" ? "restart" : action;
    const former = running.containers.find(({ id }) => id === demand.container?.step.before?.id);
    return [
      ...(former?.autoRemove ? own.map(withNoWayBack) : own),
      ...guestDisruptions(guestsOf(consumer.name, running.containers, fate)),
    ];
  }
  const hasJob =
    consumer.type === "unit" && verb !== "replace" && !(verb === "reload" && reader.program?.reload);
  if (!running || !hasJob) return own;
  const all = [...own, ...collateralOf(running, consumer.name, verb)];
  const hidesData = running.newStorage !== undefined && fateOfDocker(all) === "restart";
  return hidesData ? all.map((each) => (each.target === DOCKER_TARGET ? { ...each, hidesData } : each)) : all;
}

/** A stopped Docker loses sight of its containers just the same, at its next start. No job of ours does that. */
export function storageLeftBehind(
  { writes, after }: Scene,
  { target, instance, skipped }: Reader,
): Disruption[] {
  if (target !== DOCKER_TARGET || instance !== undefined || skipped) return [];
  const isInstalled = unitFilesOf(writes.before, DOCKER_UNIT).fragment !== undefined;
  const setting = isInstalled ? changedStorageOf(writes.before, after) : undefined;
  if (setting === undefined) return [];
  const because = `it is stopped, and with the new ${setting} it will not see its containers, images and volumes`;
  return [{ target, action: "restart", because, collateral: false, hidesData: true }];
}

function withNoWayBack(disruption: Disruption): Disruption {
  const because = `${disruption.because}; the original was run with --rm, so no undo or release can bring it back`;
  return { ...disruption, because, returns: "never" };
}

function replacement({ container }: Demand): "recreate" | "stop" {
  return (container?.step.spec ?? container?.step.original?.running) ? "recreate" : "stop";
}
