import type { Disruption } from "../../model/disruption.ts";
import { collateralOf, collateralOfReboot } from "./blast.ts";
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
  const hasJob =
    consumer.type === "unit" && verb !== "replace" && !(verb === "reload" && reader.program?.reload);
  return running && hasJob ? [...own, ...collateralOf(running, consumer.name, verb)] : own;
}

function replacement({ container }: Demand): "recreate" | "stop" {
  return (container?.step.spec ?? container?.step.original) ? "recreate" : "stop";
}
