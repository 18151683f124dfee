import { DOCKER_TARGET } from "#config/programs/docker.ts";
import { programUsed } from "#config/programs/index.ts";
import { addressOf, type Target } from "#model/address.ts";
import { Failure } from "#model/diagnostic.ts";
import type { Restorable } from "#model/intent.ts";
import type { UnitAction } from "#model/unit.ts";
import { ProgramFailure } from "../../../host/demand.ts";
import { reloadDocker } from "../../container/driver/daemon.ts";
import { containersToRestore, restoreContainers, stopContainers } from "../../container/driver/restore.ts";
import type { Pass } from "../../driver/pass.ts";
import type { Run } from "../../driver/run.ts";
import type { Job } from "../../inverse.ts";
import { nameOfTarget } from "../../step-names.ts";
import { isSocket, servicesInTheWay } from "../units/blast.ts";
import { isMount } from "../units/mounts.ts";
import { controlOf, showUnit, systemOf } from "./controls.ts";
import { followLog } from "./logs.ts";
import { reloadProgram } from "./read-back.ts";

const RESTORE_TIMEOUT_MS = 300_000;
const DOING = { start: "Starting", stop: "Stopping", restart: "Restarting", reload: "Reloading" };

export async function instanceOf({ run }: Pass, { consumer }: Job): Promise<string | undefined> {
  return (await controlOf(run.host, consumer).look()).instance;
}

/** Records what the job will stop, and then does it. */
export async function disturb(
  pass: Pass,
  job: Job,
  verb: UnitAction,
  restore: Restorable = { units: [], containers: [] },
): Promise<void> {
  const { run } = pass;
  const { consumer } = job;
  const control = controlOf(run.host, consumer);
  run.listener.progress(`${DOING[verb]} ${nameOfTarget(job)}`);
  const inTheWay = await runningInTheWay(run, job, verb);
  const units = [...restore.units, ...inTheWay];
  await pass.recordActing(job, { ...restore, units });
  if (verb === "stop" || units.length + restore.containers.length > 0) run.survey = undefined;
  if (verb === "reload") return reload(pass, job);
  if (restore.stopFirst) await stopContainers(systemOf(run.host).docker, restore.stopFirst);
  // A unit that has used up its starts refuses even a repaired one. Docker's allows three a minute.
  // A mount that was once too busy to be unmounted would end as failed, even when that succeeds.
  if (consumer.type === "unit" && (verb !== "stop" || isMount(consumer.name))) {
    const socket = consumer.name.replace(/\.service$/, ".socket");
    await systemOf(run.host).systemd.resetFailed([consumer.name, socket, ...restore.units]);
  }
  // A socket that is a known program is made from its files, by a systemd generator.
  if (job.program && isSocket(consumer.name)) await systemOf(run.host).systemd.daemonReload();
  if (inTheWay.length === 0) return quotingLog(run, job, () => control.act(verb));
  // The socket closes first, or the next connection would start its service again.
  await control.act("stop");
  for (const name of inTheWay) await systemOf(run.host).systemd.act("stop", name, RESTORE_TIMEOUT_MS);
  await control.act("start");
}

async function runningInTheWay({ host }: Run, { consumer }: Job, verb: UnitAction): Promise<string[]> {
  if (consumer.type !== "unit" || !isSocket(consumer.name)) return [];
  return servicesInTheWay(await systemOf(host).systemd.survey([consumer.name]), consumer.name, verb);
}

async function reload({ run, group }: Pass, job: Job): Promise<void> {
  if (job.program && job.target === DOCKER_TARGET) return reloadDocker(run, job.program.keys);
  const program = programUsed(job.program, job.consumer);
  return program
    ? reloadProgram(run, job, program, group.steps)
    : controlOf(run.host, job.consumer).act("reload");
}

/** A program with a log of its own tells that, and not the journal, why it did not start. */
async function quotingLog(
  { host }: Run,
  { program, consumer }: Job,
  work: () => Promise<void>,
): Promise<void> {
  const log = programUsed(program, consumer)?.log;
  const logged = log === undefined ? undefined : followLog(host, consumer.name, log);
  try {
    await work();
  } catch (error) {
    if (!logged || !(error instanceof ProgramFailure)) throw error;
    const lines = (await logged()).filter((line) => !error.output.includes(line));
    throw new ProgramFailure(error.reason, error.message, [error.output, ...lines].join("\n"));
  }
}

/** A connection to our new socket, such as a health check's, may have started its service, which holds the new ports. */
export async function stopActivated({ run: { host } }: Pass, { consumer }: Job): Promise<void> {
  const socket = isSocket(consumer.name) ? await showUnit(host, consumer.name) : undefined;
  for (const name of socket?.dependencies.Triggers ?? [])
    await systemOf(host).systemd.act("stop", name, RESTORE_TIMEOUT_MS);
}

/**
 * Starts what any job on the target took down, and what has not come back by itself. Going forward, that
 * leaves out what the plan said would never return.
 */
export async function restoreCollateral({ run, undoing }: Pass, job: Job): Promise<void> {
  const { target, disruptions, consumer } = job;
  const recorded = recordedFor(run, target);
  const staysDown = (name: string): boolean =>
    disruptions.some((each) => each.returns === "never" && each.target === addressOf("service", name));
  const units = [...new Set(recorded.flatMap((each) => each.units))].filter(
    (name) => undoing || !staysDown(name),
  );
  const containers = containersToRestore(recorded, undoing ? undefined : disruptions);
  if (units.length + containers.length === 0) return;
  run.listener.progress("Starting what stopped with it");
  const refusals = await restoreUnits(run, units);
  const host = consumer.type === "container" ? consumer.name : undefined;
  await restoreContainers(systemOf(run.host).docker, containers, host);
  run.survey = undefined;
  if (refusals.length > 0) throw new Failure("RestoreFailed", refusals.join("\n"));
}

/** What each job on the target was about to take down. */
export function recordedFor({ events }: Run, target: Target): Restorable[] {
  return events.flatMap((event) =>
    event.event === "acting" && event.target === target ? event.restore : [],
  );
}

async function restoreUnits({ host }: Run, names: readonly string[]): Promise<string[]> {
  const { systemd } = systemOf(host);
  const refusals: string[] = [];
  for (const name of names) {
    // To start one whose job is still queued is to wait for that job.
    const unit = await showUnit(host, name);
    if (unit?.activeState === "active" || unit?.loadState !== "loaded" || !unit.canStart) continue;
    try {
      await systemd.resetFailed([name]);
      await systemd.act("start", name, RESTORE_TIMEOUT_MS);
    } catch (error) {
      if (!(error instanceof Failure) || error.reason !== "UnitFailed") throw error;
      refusals.push(`${name} did not start again: ${error.message}`);
    }
  }
  return refusals;
}
