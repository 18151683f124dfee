import { systemOf } from "../primitives/service/driver/controls.ts";
import { isBlind } from "../../model/consumer.ts";
import type { Group } from "../../model/intent.ts";
import { instanceOfUnit } from "../../model/observation.ts";
import { altersMachine, placeOf } from "../../model/step.ts";
import { concernsSystemd } from "../primitives/service/units/files.ts";
import { controlFor } from "./disturb.ts";
import type { Run } from "./run.ts";

export const MACHINE = "machine";

/** In place of the instance of a consumer that gave no answer. */
const UNSEEN = "unseen";

/** The instances that were running when the writes ended, by target. */
export type Written = Readonly<Record<string, string>>;

/** Whether the instance may have started before the writes ended. */
export function precedes(instance: string | undefined, written: Written, target: string): boolean {
  return instance !== undefined && (written[target] === instance || written[target] === UNSEEN);
}

type Attempt = (group: Group, work: () => Promise<void>) => Promise<void>;

/** Ends a scope's writes: systemd reads its files once, and we note who was running before it had. */
export async function endWrites(
  run: Run,
  scope: string,
  groups: readonly Group[],
  attempt: Attempt,
): Promise<void> {
  const { system } = run.host;
  const instances: Record<string, string> = system ? { [MACHINE]: system.bootId() } : {};
  let reloaded: Promise<void> | undefined;
  for (const group of groups) {
    const touchesSystemd = group.steps.some(
      (step) => altersMachine(step) && concernsSystemd(placeOf(step) ?? ""),
    );
    if (system && touchesSystemd) await attempt(group, () => (reloaded ??= reloadSystemd(run)));
  }
  for (const group of groups) {
    let seen = Object.fromEntries(group.actions.map(({ target }) => [target, UNSEEN]));
    await attempt(group, async () => void (seen = await instancesOf(run, group)));
    Object.assign(instances, seen);
  }
  run.survey = undefined;
  await run.record({ event: "written", scope, instances });
}

export async function reloadSystemd({ host, listener }: Run): Promise<void> {
  // As sd_booted(3) tells it. A systemd that is not running reads the files when it starts.
  if (host.files.stat("/run/systemd/system") === undefined) return;
  listener.progress("Reloading systemd");
  await systemOf(host).systemd.daemonReload();
}

async function instancesOf(run: Run, { actions }: Group): Promise<Record<string, string>> {
  const asked = actions.filter(({ skipped, verb }) => !skipped && verb !== "replace");
  const names = asked.flatMap(({ consumer }) => (consumer.type === "unit" ? consumer.name : []));
  const units = names.length > 0 ? await systemOf(run.host).systemd.show(names) : undefined;
  const instances: Record<string, string> = {};
  for (const action of asked) {
    const { type, name } = action.consumer;
    if (isBlind(action.consumer) && action.instance === undefined) continue;
    const instance =
      type === "unit"
        ? instanceOfUnit(units?.get(name))
        : (await controlFor(run, action, false).look()).instance;
    if (instance !== undefined) instances[action.target] = instance;
  }
  return instances;
}
