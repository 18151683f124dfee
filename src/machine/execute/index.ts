import { finishContainer } from "../primitives/container/driver/replace.ts";
import { systemOf } from "../primitives/service/driver/controls.ts";
import { modulesOfGroup, nameOfGroup, type Group } from "../../model/intent.ts";
import { counted } from "../../model/wording.ts";
import { makesWay } from "../primitives/container/exclusive.ts";
import { act, prepareDocker } from "./actions.ts";
import { validateFiles } from "./candidates.ts";
import { lookAtContainers } from "./containers-seen.ts";
import { restoreOriginalsGuests, stopWhatGoes } from "./containers.ts";
import { endInterim } from "./docker-reload.ts";
import { layGroundwork } from "./groundwork.ts";
import { pullImages, pullsLate } from "./pulls.ts";
import { reboot } from "./reboot.ts";
import { hasDriftedInput } from "./recheck.ts";
import { hasDied, revive } from "./revive.ts";
import { Stale, type Run } from "./run.ts";
import { changeUsers, followWrites, makeHomes, requireKernelArguments } from "./settings.ts";
import { sharedFilesOf } from "./shared-file.ts";
import { sweepTemporaries } from "./temporaries.ts";
import { undo } from "./undo.ts";
import { validateConsumer } from "./validators.ts";
import { SETTLE_MS, watchedOf, type Watched } from "./verify.ts";
import { changesOf, writeForward } from "./writes.ts";
import { endWrites, MACHINE, type Written } from "./written.ts";

/** Takes every group of an open intent to its end, done or undone. Each part looks before it acts. */
export async function execute(run: Run, isResumed: boolean): Promise<void> {
  if (isResumed) {
    await sweepTemporaries(run);
    await endInterim(run);
  }
  for (const [stage, groups] of run.intent.stages.entries()) {
    await skipNeedy(run, groups);
    const open = groups.filter((group) => !run.isClosed(group));
    if (open.some(({ handover }) => handover)) {
      await layGroundwork(run, open);
      continue;
    }
    if (open.length > 0 && run.written(String(stage)) === undefined) await writeStage(run, stage, open);
    // A reboot ends the run, so the others are done with first.
    await finishGroups(
      run,
      stage,
      open.filter((group) => !reboots(group)),
    );
    await finishGroups(run, stage, open.filter(reboots));
    for (const group of groups) await discardFormerContainers(run, group);
    for (const group of groups) await restoreOriginalsGuests(run, group);
  }
}

function reboots({ actions }: Group): boolean {
  return actions.some(({ verb, skipped }) => verb === "reboot" && !skipped);
}

async function skipNeedy(run: Run, groups: readonly Group[]): Promise<void> {
  const failed = new Set(
    run.intent.stages.flat().flatMap((group) => (run.hasFailed(group) ? modulesOfGroup(group) : [])),
  );
  for (const group of groups) {
    const need = group.needs.find((name) => failed.has(name));
    if (need === undefined || run.isClosed(group)) continue;
    run.fail(group, new Stale(`needs module ${need}, which was not applied`));
    await run.record({ event: "closed", group: nameOfGroup(group) });
  }
}

/** Whatever can refuse the change without anything being replaced or stopped comes first. */
async function writeStage(run: Run, stage: number, groups: readonly Group[]): Promise<void> {
  const sharedFiles = sharedFilesOf(run, stage, groups);
  for (const group of groups) if (!pullsLate(group)) await run.attempt(group, () => pullImages(run, group));
  for (const group of groups) await run.attempt(group, () => makeHomes(run, group));
  for (const group of groups) await run.attempt(group, () => validateFiles(run, group));
  for (const file of sharedFiles) await file.check();
  // A service is stopped by the unit file or the script that it was started with.
  for (const group of groups) {
    for (const action of group.actions)
      if (action.verb === "stop") await run.attempt(group, () => act(run, action, {}));
  }
  for (const group of groups) await run.attempt(group, () => changeUsers(run, group));
  const changes = groups.flatMap(changesOf);
  if (changes.length + sharedFiles.length > 0)
    run.listener.progress(`Writing ${counted(changes.length + sharedFiles.length, "path")}`);
  await writeForward(run, changes);
  for (const file of sharedFiles) await file.write();
  await endWrites(run, String(stage), groups, (group, work) => run.attempt(group, work));
}

async function finishGroups(run: Run, stage: number, groups: readonly Group[]): Promise<void> {
  const written = run.written(String(stage)) ?? {};
  const watched = new Map<Group, Watched[]>();
  let settledAt = 0;
  for (const group of groups) if (run.hasFailed(group)) await undo(run, stage, group);
  for (const group of groups.filter((each) => !run.hasFailed(each))) {
    await run.attempt(group, async () => {
      await disturbGroup(run, group, written);
      const own = watchedOf(run, group, false);
      if (own.length > 0) settledAt = run.host.clock.now() + SETTLE_MS;
      for (const each of own) await each.verify();
      watched.set(group, own);
    });
    if (run.hasFailed(group)) await undo(run, stage, group);
  }
  if (settledAt > run.host.clock.now()) {
    run.listener.progress("Checking that it stays up");
    await run.host.clock.sleep(Math.min(settledAt - run.host.clock.now(), SETTLE_MS));
  }
  for (const [group, own] of watched) {
    for (const each of own) await run.attempt(group, () => each.verify());
    await run.attempt(group, () => lookAtContainers(run, group, false));
    if (run.hasFailed(group)) await undo(run, stage, group);
  }
  const done = [...watched.keys()].filter((group) => !run.hasFailed(group));
  await run.record(...done.map((group) => ({ event: "closed" as const, group: nameOfGroup(group) })));
}

/**
 * Reloads come first: they stop nothing, and a pull may need the trust that one of them loads. But a service
 * that is reloaded may want a container's port, so then only Docker's own reload comes before that container's stop.
 */
async function disturbGroup(run: Run, group: Group, written: Written): Promise<void> {
  const { actions } = group;
  await followWrites(run, group);
  for (const action of actions) await validateConsumer(run, action);
  for (const action of actions)
    if (!run.progressOn(action.target, false).done && (await hasDied(run, action)))
      await revive(run, action, false);
  const reloads = actions.filter(({ verb }) => verb === "reload");
  const isMakingWay = actions.some((action) => makesWay(action, actions));
  for (const action of reloads)
    if (!isMakingWay || action.program?.name === "docker") await act(run, action, written);
  for (const action of actions) await prepareDocker(run, action, false);
  if (pullsLate(group)) await pullImages(run, group);
  await stopWhatGoes(run, group);
  for (const action of new Set([...reloads, ...actions])) {
    await act(run, action, written);
    // The images that were pulled are in the former storage.
    if (action.movesStorage && action.verb !== "reboot") await pullImages(run, group);
  }
  await reboot(run, actions, written[MACHINE], false);
  requireKernelArguments(run, group);
  const unsure = actions.filter((action) => hasDriftedInput(run, action));
  await run.record(...unsure.map(({ target }) => ({ event: "unsure" as const, target })));
}

async function discardFormerContainers(run: Run, group: Group): Promise<void> {
  for (const { container, skipped } of run.hasFailed(group) ? [] : group.actions) {
    try {
      if (container && !skipped) await finishContainer(systemOf(run.host).docker, container);
    } catch (error) {
      run.warnings.push({
        message: `the former container ${container?.name} is stopped, but not removed: ${run.describe(group, error)}`,
      });
    }
  }
}
