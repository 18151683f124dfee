// A boot, or someone's restart, can make a service load our writes before we have checked them, and die of them.
import { systemOf } from "../primitives/service/driver/controls.ts";
import type { Action } from "../../model/intent.ts";
import { controlFor, disturb } from "./disturb.ts";
import type { Run } from "./run.ts";

/** Whether it ran when we planned, and is down now although nobody stopped it. */
export async function hasDied(run: Run, action: Action): Promise<boolean> {
  const { consumer, instance, verb, skipped } = action;
  if (skipped || instance === undefined || (verb !== "reload" && verb !== "restart")) return false;
  if (consumer.type === "unit")
    return (await systemOf(run.host).systemd.states([consumer.name])).get(consumer.name) === "failed";
  // A status command cannot tell a death from a stop, but no stop outlasts a boot.
  return (
    consumer.type === "commands" &&
    run.hasBooted() &&
    (await controlFor(run, action, false).look()).instance === undefined
  );
}

/** Starts it, and notes the units that went down with it for `restoreCollateral`. */
export async function revive(run: Run, action: Action, undoing: boolean): Promise<void> {
  const units = action.disruptions
    .filter(
      ({ target, action: what }) =>
        target !== action.target && target.startsWith("service:") && what === "restart",
    )
    .map(({ target }) => target.slice("service:".length));
  await disturb(run, action, "start", { units, containers: [] }, undoing);
}
