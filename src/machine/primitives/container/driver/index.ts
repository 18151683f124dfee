// Making containers again, and taking that back. Their other jobs are those of any service.
import { DOCKER_TARGET, DOCKER_UNIT } from "#config/programs/docker.ts";
import type { Container, ContainerStep, Mount } from "#model/container.ts";
import { lastEvent } from "#model/intent.ts";
import { isWithin } from "#model/paths.ts";
import { placeOf } from "#model/step.ts";
import { fateOfDocker } from "../runtime.ts";
import { forEachPass, type Driver } from "../../driver/driver.ts";
import type { Pass } from "../../driver/pass.ts";
import { Stale } from "../../driver/run.ts";
import type { Job } from "../../inverse.ts";
import { unlinks } from "../../path/mounted-paths.ts";
import { systemOf } from "../../service/driver/controls.ts";
import { disturb, instanceOf, recordedFor, restoreCollateral } from "../../service/driver/disturb.ts";
import { load, pendingOf } from "../../service/driver/index.ts";
import { approvedBlast, hasDriftedInput } from "../../service/driver/recheck.ts";
import { invertAction } from "../../service/invert.ts";
import { nameOfTarget } from "../../step-names.ts";
import { formerOf } from "../adoption.ts";
import { settingsOf } from "../differences.ts";
import { makesWay } from "../exclusive.ts";
import { endInterim, reloadBeforeRestart } from "./daemon.ts";
import { pullImages, pullsLate } from "./pulls.ts";
import {
  finishContainer,
  makeWay,
  replaceContainer,
  setAside,
  undoContainer,
  withdrawContainer,
} from "./replace.ts";
import { restoreContainers } from "./restore.ts";
import { lookAtContainers } from "./verify.ts";

export const containers: Driver = {
  apply: {
    recover: (_, run) => endInterim(run),
    pull: forEachPass(async (pass) => {
      if (!pullsLate(pass)) await pullImages(pass);
    }),
    handOver: forEachPass(async (pass) => {
      if (pullsLate(pass)) await pullImages(pass);
      await stopWhatGoes(pass);
    }),
    confirm: forEachPass(lookAtContainers),
  },
  act: {
    stop: (pass, job) => (pass.undoing ? withdraw : setAsideIfUnmounted)(pass, job),
    prepare: prepareDocker,
    async load(pass, job) {
      if (pass.undoing) return makesWay(job, pass.jobs) ? undefined : bringBack(pass, job);
      await replace(pass, job);
      // The images that were pulled are in the former storage.
      if (job.movesStorage && job.verb !== "reboot") await pullImages(pass);
    },
    // What made way comes back last, once its ports are free again.
    async handBack(pass, job) {
      if (makesWay(job, pass.jobs)) await bringBack(pass, job);
    },
    clean: discardFormer,
  },
  // The next plan asks Docker which container bears the name.
  look: () => Promise.resolve({ taken: [] }),
  // The step names the container to go back to.
  invert: (group, history) => ({
    jobs: group.actions.flatMap((action) => (action.container ? invertAction(action, group, history) : [])),
  }),
};

/** Docker is reloaded before any container stops, and before its own restart, since a pull may need what it loads. */
async function prepareDocker(pass: Pass, job: Job): Promise<void> {
  const { run, undoing } = pass;
  if (job.verb === "reload" && job.program && job.target === DOCKER_TARGET) return load(pass, job);
  if (fateOfDocker(job.disruptions) !== "restart" || pass.progressOn(job).begun) return;
  if (undoing && !(await hasPreparationToUndo(pass, job))) return;
  const states = await systemOf(run.host).systemd.states([DOCKER_UNIT]);
  if (states.get(DOCKER_UNIT) !== "active" || hasDriftedInput(pass, job)) return;
  await run.record({ event: "prepared", target: job.target });
  await reloadBeforeRestart(run, job.target === DOCKER_TARGET ? (job.program?.keys ?? []) : []);
  run.survey = undefined;
}

/** The daemon has the group's settings if we reloaded it, even where its restart never came. */
async function hasPreparationToUndo(pass: Pass, job: Job): Promise<boolean> {
  if (job.verb !== "restart") return false;
  const now = await instanceOf(pass, job);
  const wasPrepared =
    lastEvent(pass.run.events, "prepared", ({ target }) => target === job.target) !== undefined;
  return (wasPrepared && now === job.instance) || pendingOf(pass, job, now) !== "none";
}

/** Stops each container that is removed, or whose port or volume another job of the group needs. */
async function stopWhatGoes(pass: Pass): Promise<void> {
  const { run, jobs } = pass;
  for (const job of jobs) {
    if (!job.container || !makesWay(job, jobs) || pass.progressOn(job).done) continue;
    run.listener.progress(`Stopping ${nameOfTarget(job)}`);
    await makeWay(systemOf(run.host).docker, job.container, await begin(pass, job, job.container));
    run.survey = undefined;
  }
}

async function replace(pass: Pass, job: Job): Promise<void> {
  const { run } = pass;
  const { container: step, target } = job;
  if (step === undefined || pass.progressOn(job).done) return;
  const { docker } = systemOf(run.host);
  run.listener.progress(`${step.spec ? "Making" : "Removing"} ${nameOfTarget(job)}`);
  await replaceContainer(docker, step, await begin(pass, job, step));
  await restoreCollateral(pass, job);
  const [now] = (step.spec ?? step.original) ? await docker.containers([step.name]) : [];
  const container =
    step.spec && now
      ? { id: now.id, settings: run.fingerprint.value(settingsOf(now)), volumes: formerOf(now).volumes }
      : undefined;
  await run.record({ event: "acted", target, undoing: false, instance: now?.startedAt, container });
}

/** Takes the last look and records the start, unless that was done. Gives the guests that must stop first. */
async function begin(pass: Pass, job: Job, step: ContainerStep): Promise<string[]> {
  const { docker } = systemOf(pass.run.host);
  // The former container could not be brought back as it was, and not at all without a file that it mounts.
  const [former] = step.before && hasDriftedInput(pass, job) ? await docker.containers([step.before.id]) : [];
  if (former?.running) throw new Stale(`what container ${step.name} would load has changed since the plan`);
  if (!pass.progressOn(job).begun) {
    const [there] = await docker.containers([step.name]);
    if (there?.id !== step.before?.id || (there?.running && !step.before?.running))
      throw new Stale(`someone changed container ${step.name} since the plan`);
    await pass.recordActing(job, await approvedBlast(pass, job, "stop"));
  }
  return recordedFor(pass.run, job.target).flatMap(({ stopFirst = [] }) => stopFirst);
}

/** Docker would start it with an empty folder in the place of what the group deletes, so nothing may start it. */
async function setAsideIfUnmounted(pass: Pass, job: Job): Promise<void> {
  const former = await formerOnDeletedPath(pass, job);
  if (!former || !job.container) return;
  await begin(pass, job, job.container);
  await setAside(systemOf(pass.run.host).docker, job.container, former);
}

/** The first half of an undo, which frees the ports for whatever had them before. */
async function withdraw(pass: Pass, job: Job): Promise<void> {
  const { run } = pass;
  const step = job.container;
  if (step === undefined || !pass.hasTouched(job)) return;
  for (const { source, target: place } of await tryTwice(() =>
    withdrawContainer(systemOf(run.host).docker, step),
  )) {
    run.warnings.push({
      message: `container ${step.name} was undone, and leaves its new volume ${source} (${place}) behind`,
    });
  }
}

async function bringBack(pass: Pass, job: Job): Promise<void> {
  const step = job.container;
  if (step === undefined || pass.progressOn(job).done) return;
  await tryTwice(async () => {
    if (pass.hasTouched(job)) await undoContainer(systemOf(pass.run.host).docker, step);
    if (await holdsUndoneWrites(pass, job))
      await disturb(
        pass,
        job,
        "restart",
        await approvedBlast(pass, { ...job, container: undefined }, "restart"),
      );
    if (!pass.hasTouched(job)) return;
    await restoreCollateral(pass, job);
    const now = await instanceOf(pass, job);
    if (pendingOf(pass, job, now) === "none") await pass.recordActed(job, now);
  });
}

/** Whether it started amid the writes, or never stopped and still holds a path that the undo had to make anew. */
async function holdsUndoneWrites(pass: Pass, job: Job): Promise<boolean> {
  if (pass.isIdle || job.instance === undefined) return false;
  const now = await instanceOf(pass, job);
  return now === job.instance
    ? !!(await formerOnDeletedPath(pass, job))
    : pendingOf(pass, job, now) !== "none";
}

/** The container that the job replaces, if it mounts a file or a folder that the group deletes. */
async function formerOnDeletedPath({ run, group }: Pass, { container }: Job): Promise<Container | undefined> {
  const deleted = group.steps.filter(unlinks).flatMap((step) => placeOf(step) ?? []);
  if (deleted.length === 0 || !container?.before) return undefined;
  const isDeleted = ({ type, source }: Mount): boolean =>
    type === "bind" && !!source && deleted.some((path) => isWithin(run.host.files.follow(source), path));
  const found = await systemOf(run.host).docker.containers([container.before.id]);
  return found.find(({ config }) => config.volumes.some(isDeleted));
}

/** There is nothing to fall back on after an undo or a clean-up, and each of their steps looks before it acts. */
function tryTwice<T>(work: () => Promise<T>): Promise<T> {
  return work().catch(work);
}

/** Once a group has succeeded, its former containers go, and the guests that a take stopped can join their host again. */
async function discardFormer({ run, group }: Pass, { container: step }: Job): Promise<void> {
  if (step === undefined) return;
  const { docker } = systemOf(run.host);
  const warn = (prefix: string) => (error: unknown) =>
    void run.warnings.push({ message: prefix + run.describe(group, error) });
  await tryTwice(() => finishContainer(docker, step)).catch(
    warn(`the former container ${step.name} is stopped, but not removed: `),
  );
  await tryTwice(() => restoreContainers(docker, step.original?.guests ?? [])).catch(warn(""));
}
