import { MACHINE } from "#model/address.ts";
import { must } from "#model/bug.ts";
import { isBlind } from "#model/consumer.ts";
import { altersMachine, placeOf, type Step } from "#model/step.ts";
import type { Pass } from "../../driver/pass.ts";
import type { Run } from "../../driver/run.ts";
import { instanceOfUnit } from "../../input.ts";
import type { Job } from "../../inverse.ts";
import { UNSEEN } from "../pending.ts";
import { concernsSystemd } from "../units/files.ts";
import { systemOf } from "./controls.ts";
import { instanceOf } from "./disturb.ts";

/** Systemd reads its files once, and we note who was running before it had. Whoever starts later has loaded the writes. */
export async function endWrites(passes: readonly Pass[], run: Run): Promise<void> {
  const { system } = run.host;
  const instances: Record<string, string> = system ? { [MACHINE]: system.bootId() } : {};
  let reloaded: Promise<void> | undefined;
  for (const pass of passes)
    if (system && (pass.steps.some(changesSystemd) || pass.jobs.some((job) => job.needsDaemonReload)))
      await pass.attempt(() => (reloaded ??= reloadSystemd(run)));
  for (const pass of passes) {
    let seen = Object.fromEntries(readersOf(pass).map(({ target }) => [target, UNSEEN]));
    await pass.attempt(async () => void (seen = await instancesOf(pass)));
    Object.assign(instances, seen);
  }
  run.survey = undefined;
  await run.record({ event: "written", scope: must(passes[0], "a pass").scope, instances });
}

function changesSystemd(step: Step): boolean {
  const place = placeOf(step);
  return place !== undefined && altersMachine(step) && concernsSystemd(place);
}

export async function reloadSystemd({ host, listener }: Run): Promise<void> {
  // As sd_booted(3) tells it. A systemd that is not running reads the files when it starts.
  if (host.files.stat("/run/systemd/system") === undefined) return;
  listener.progress("Reloading systemd");
  await systemOf(host).systemd.daemonReload();
}

/** A container that is made again loads the writes anyway. The one that an undo goes back to may not have stopped. */
function readersOf({ jobs, undoing, isIdle }: Pass): Job[] {
  return jobs.filter(({ container }) => !container || (undoing && !isIdle && container.before));
}

async function instancesOf(pass: Pass): Promise<Record<string, string>> {
  const asked = readersOf(pass);
  const names = asked.flatMap(({ consumer }) => (consumer.type === "unit" ? consumer.name : []));
  const units = names.length > 0 ? await systemOf(pass.run.host).systemd.show(names) : undefined;
  const instances: Record<string, string> = {};
  for (const job of asked) {
    const { type, name } = job.consumer;
    if (isBlind(job.consumer) && job.instance === undefined) continue;
    const instance = type === "unit" ? instanceOfUnit(units?.get(name)) : await instanceOf(pass, job);
    if (instance !== undefined) instances[job.target] = instance;
  }
  return instances;
}
