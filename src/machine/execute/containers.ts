// Replacing a container, and taking that back.
import {
  makeWay,
  replaceContainer,
  undoContainer,
  withdrawContainer,
} from "../primitives/container/driver/replace.ts";
import { restoreContainers } from "../primitives/container/driver/restore.ts";
import { systemOf } from "../primitives/service/driver/controls.ts";
import type { ContainerStep } from "../../model/container.ts";
import type { Action, Group } from "../../model/intent.ts";
import { isWithin } from "../../model/paths.ts";
import { placeOf } from "../../model/step.ts";
import { unlinks } from "../primitives/path/mounted-paths.ts";
import { settingsOf } from "../primitives/container/differences.ts";
import { formerOf } from "../primitives/container/adoption.ts";
import { makesWay } from "../primitives/container/exclusive.ts";
import { nameOfTarget } from "../primitives/step-names.ts";
import { disturb, recordActed, recordedFor, restoreCollateral } from "./disturb.ts";
import { blastAsPlanned, blastNow, leftRunning, unplannedStops } from "./recheck.ts";
import { Stale, type Run } from "./run.ts";

/** Stops each container that is removed, or whose port or volume another action of the group needs. */
export async function stopWhatGoes(run: Run, { actions }: Group): Promise<void> {
  for (const action of actions) {
    const { container: step, target } = action;
    if (!step || !makesWay(action, actions) || run.progressOn(target, false).done) continue;
    run.listener.progress(`Stopping ${nameOfTarget(action)}`);
    await makeWay(systemOf(run.host).docker, step, await begin(run, action, step));
    run.survey = undefined;
  }
}

export async function replace(run: Run, action: Action, step: ContainerStep): Promise<void> {
  const { docker } = systemOf(run.host);
  run.listener.progress(`${step.spec ? "Making" : "Removing"} ${nameOfTarget(action)}`);
  await replaceContainer(docker, step, await begin(run, action, step));
  await restoreCollateral(run, action, false);
  const [now] = (step.spec ?? step.original) ? await docker.containers([step.name]) : [];
  const container =
    step.spec && now
      ? { id: now.id, settings: run.fingerprint.value(settingsOf(now)), volumes: formerOf(now).volumes }
      : undefined;
  const instance = now?.startedAt;
  await run.record({ event: "acted", target: action.target, undoing: false, instance, container });
}

/** Takes the last look and records the start, unless that was done. Gives the guests that must stop first. */
async function begin(run: Run, action: Action, step: ContainerStep): Promise<string[]> {
  const { target } = action;
  if (!run.progressOn(target, false).begun) {
    const [there] = await systemOf(run.host).docker.containers([step.name]);
    if (there?.id !== step.before?.id || (there?.running && !step.before?.running)) {
      throw new Stale(`someone changed container ${step.name} since the plan`);
    }
    const { restore } = await blastAsPlanned(run, action, "stop");
    await run.record({ event: "acting", target, undoing: false, restore });
  }
  return recordedFor(run, target).flatMap(({ stopFirst = [] }) => stopFirst);
}

/** The first half of an undo, which frees the ports for whatever had them before. */
export async function withdraw(run: Run, { container: step, target }: Action): Promise<void> {
  if (step === undefined || !run.progressOn(target, false).begun) return;
  for (const { source, target: place } of await withdrawContainer(systemOf(run.host).docker, step)) {
    run.warnings.push({
      message: `container ${step.name} was undone, and leaves its new volume ${source} (${place}) behind`,
    });
  }
}

export async function bringContainerBack(run: Run, action: Action, wasWritten: boolean): Promise<void> {
  const { container: step, target } = action;
  if (step === undefined) return;
  const { docker } = systemOf(run.host);
  const isBegun = run.progressOn(target, false).begun;
  if (isBegun) await undoContainer(docker, step);
  const isStale = wasWritten && (await holdsDeletedPath(run, action));
  if (isStale) {
    const blast = await blastNow(run, { ...action, container: undefined }, "restart");
    const others = unplannedStops(run, blast).map((other) => nameOfTarget({ target: other }));
    if (others.length > 0) throw leftRunning(action, "restart", others);
    await disturb(run, action, "restart", blast.restore, true);
  }
  if (!isBegun && !isStale) return;
  await restoreCollateral(run, action, true);
  await recordActed(run, action, true);
}

/** Whether it never stopped, and so still has a file or a folder that the group deleted and the undo made anew. */
async function holdsDeletedPath(run: Run, action: Action): Promise<boolean> {
  const group = run.intent.stages.flat().find(({ actions }) => actions.includes(action));
  const deleted = (group?.steps ?? []).filter(unlinks).flatMap((step) => placeOf(step) ?? []);
  if (deleted.length === 0 || action.instance === undefined) return false;
  const [there] = await systemOf(run.host).docker.containers([action.consumer.name]);
  const sources =
    there?.config.volumes.flatMap(({ type, source }) => (type === "bind" && source) || []) ?? [];
  return (
    there?.running === true &&
    there.startedAt === action.instance &&
    sources.some((source) => deleted.some((path) => isWithin(run.host.files.follow(source), path)))
  );
}

/** Once a release has succeeded, the guests that a take stopped can join their host again. */
export async function restoreOriginalsGuests(run: Run, group: Group): Promise<void> {
  const ids = group.actions.flatMap(({ container }) => container?.original?.guests ?? []);
  try {
    if (ids.length > 0 && !run.hasFailed(group)) await restoreContainers(systemOf(run.host).docker, ids);
  } catch (error) {
    run.warnings.push({ message: run.describe(group, error) });
  }
}
