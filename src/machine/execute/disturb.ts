import { COMMAND_TIMEOUT_MS, demand } from "../host/demand.ts";
import { restoreContainers, stopContainers } from "../primitives/container/driver/restore.ts";
import { controlOf, showUnit, systemOf, type Control } from "../primitives/service/driver/controls.ts";
import { provingNginxReload } from "../primitives/service/driver/nginx.ts";
import { Failure } from "../../model/diagnostic.ts";
import type { Action, Restorable } from "../../model/intent.ts";
import type { UnitAction } from "../../model/unit.ts";
import { nameOfTarget } from "../primitives/step-names.ts";
import { isSocket, servicesInTheWay } from "../primitives/service/units/sockets.ts";
import { DOCKER_TARGET } from "../../config/programs/docker.ts";
import { programNamed } from "../../config/programs/index.ts";
import { reloadDocker } from "./docker-reload.ts";
import type { Run } from "./run.ts";

const RESTORE_TIMEOUT_MS = 300_000;
const DOING = { start: "Starting", stop: "Stopping", restart: "Restarting", reload: "Reloading" };

/** An undo goes by the commands that the consumer was running with. */
export function controlFor(run: Run, { consumer, target }: Action, undoing: boolean): Control {
  const former = undoing ? run.ledger.consumers.get(target)?.declared : undefined;
  const commands =
    former?.type === "commands" ? { ...consumer.commands, ...former.commands } : consumer.commands;
  return controlOf(run.host, { ...consumer, commands });
}

/** Records what the job will stop, and then does it. */
export async function disturb(
  run: Run,
  action: Action,
  verb: UnitAction,
  restore: Restorable,
  undoing: boolean,
): Promise<void> {
  const { target, consumer } = action;
  const control = controlFor(run, action, undoing);
  run.listener.progress(`${DOING[verb]} ${nameOfTarget(action)}`);
  const inTheWay = await runningInTheWay(run, action, verb);
  const units = [...restore.units, ...inTheWay];
  await run.record({ event: "acting", target, undoing, restore: { ...restore, units } });
  if (verb === "stop" || units.length + restore.containers.length > 0) run.survey = undefined;
  if (verb === "reload") return reload(run, action, control);
  if (restore.stopFirst) await stopContainers(systemOf(run.host).docker, restore.stopFirst);
  // A unit that has used up its starts refuses even a repaired one. Docker's allows three a minute.
  if (consumer.type === "unit" && verb !== "stop") {
    const socket = consumer.name.replace(/\.service$/, ".socket");
    await systemOf(run.host).systemd.resetFailed([consumer.name, socket, ...restore.units]);
  }
  if (programNamed(action.program?.name)?.generator) await systemOf(run.host).systemd.daemonReload();
  if (inTheWay.length === 0) return control.act(verb);
  // The socket closes first, or the next connection would start its service again.
  await control.act("stop");
  for (const name of inTheWay) await systemOf(run.host).systemd.act("stop", name, RESTORE_TIMEOUT_MS);
  await control.act("start");
}

async function runningInTheWay({ host }: Run, { consumer }: Action, verb: UnitAction): Promise<string[]> {
  if (consumer.type !== "unit" || !isSocket(consumer.name)) return [];
  return servicesInTheWay(await systemOf(host).systemd.survey([consumer.name]), consumer.name, verb);
}

async function reload(run: Run, { program, consumer }: Action, control: Control): Promise<void> {
  if (program?.name === "docker") return reloadDocker(run, program.keys);
  const argv = programNamed(program?.name)?.reload;
  if (argv) {
    const timeoutMs = consumer.timeoutMs ?? COMMAND_TIMEOUT_MS;
    await demand(run.host.commands, argv, timeoutMs, "ReloadFailed", argv.join(" "));
    return;
  }
  const master = program?.name === "nginx" ? (await control.look()).mainPid : undefined;
  return master === undefined
    ? control.act("reload")
    : provingNginxReload(run.host, master, () => control.act("reload"));
}

/**
 * Starts what any job on the target took down, and what has not come back by itself. Going forward, that
 * leaves out what the plan said would never return.
 */
export async function restoreCollateral(
  run: Run,
  { target, disruptions, consumer }: Action,
  undoing: boolean,
): Promise<void> {
  const recorded = recordedFor(run, target);
  const staysDown = new Set(
    disruptions.filter(({ returns }) => returns === "never").map((each) => each.target),
  );
  const units = [...new Set(recorded.flatMap((each) => each.units))].filter(
    (name) => undoing || !staysDown.has(`service:${name}`),
  );
  const dockerStaysDown =
    !undoing && disruptions.some((each) => each.target === DOCKER_TARGET && each.action === "stop");
  const lost = undoing ? [] : recorded.flatMap((each) => each.lost ?? []);
  const stopped = new Set(dockerStaysDown ? [] : recorded.flatMap((each) => each.containers));
  const containers = [...stopped].filter((id) => !lost.includes(id));
  if (units.length + containers.length === 0) return;
  run.listener.progress("Starting what stopped with it");
  const refusals = await restoreUnits(run, units);
  const host = consumer.type === "container" ? consumer.name : undefined;
  await restoreContainers(systemOf(run.host).docker, containers, host);
  run.survey = undefined;
  if (refusals.length > 0) throw new Failure("RestoreFailed", refusals.join("\n"));
}

/** What each job on the target was about to take down. */
export function recordedFor({ events }: Run, target: string): Restorable[] {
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

export async function recordActed(run: Run, action: Action, undoing: boolean): Promise<void> {
  const { instance } = await controlFor(run, action, undoing).look();
  await run.record({ event: "acted", target: action.target, undoing, instance });
}
