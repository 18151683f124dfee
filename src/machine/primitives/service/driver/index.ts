// The jobs on anything that runs: a unit, a service with commands, or a container that is not made again.
import { isBlind, type Reaction } from "#model/consumer.ts";
import { Failure } from "#model/diagnostic.ts";
import { lastEvent } from "#model/intent.ts";
import { nameOf } from "#model/paths.ts";
import { operationsOf } from "#model/step.ts";
import { makesWay } from "../../container/exclusive.ts";
import { forEachPass, type Driver } from "../../driver/driver.ts";
import type { Pass } from "../../driver/pass.ts";
import { Stale } from "../../driver/run.ts";
import type { Job } from "../../inverse.ts";
import { observeDisk } from "../../path/driver/disk.ts";
import { nameOfTarget } from "../../step-names.ts";
import { invertAction, isRepair } from "../invert.ts";
import { pendingReaction, whyPending } from "../pending.ts";
import { unitFilesOf } from "../units/files.ts";
import { controlOf, systemOf } from "./controls.ts";
import { disturb, instanceOf, restoreCollateral, stopActivated } from "./disturb.ts";
import { reboot } from "./reboot.ts";
import { approvedBlast, diedWith, hasDriftedInput } from "./recheck.ts";
import { noteEarlierFault, validateConsumer } from "./validators.ts";
import { verifyAgain, verifyJobs } from "./verify.ts";
import { endWrites } from "./written.ts";

export const services: Driver = {
  apply: {
    endWrites,
    reboot: forEachPass(reboot),
    verify: forEachPass(async (pass) => {
      await recordUnsure(pass);
      await verifyJobs(pass);
      await noteEarlierFault(pass);
    }),
    confirm: forEachPass(verifyAgain),
  },
  act: {
    async stop(pass, job) {
      if (job.verb === "stop" && !pass.progressOn(job).done) await stop(pass, job);
    },
    async validate(pass, job) {
      await refuseIfStarted(pass, job);
      await validateConsumer(pass, job);
    },
    // A service that is reloaded may want a container's port, and then waits until that container has stopped.
    async reload(pass, job) {
      if (job.verb === "reload" && !pass.jobs.some((each) => makesWay(each, pass.jobs)))
        await load(pass, job);
    },
    async handOver(pass, job) {
      if (job.verb === "reload") await load(pass, job);
    },
    load,
    // There is nothing to fall back on after an undo, so what did not start is tried again once the rest is back.
    async retry(pass, job) {
      const { begun, done } = pass.progressOn(job);
      if (begun && !done && isLoadable(job) && pendingOf(pass, job, await instanceOf(pass, job)) === "none")
        await finish(pass, job, await bringUpToDate(pass, job));
    },
    owe,
  },
  // Whether a service runs is asked again by the next plan.
  look: () => Promise.resolve({ taken: [] }),
  invert: (group, history) => ({
    jobs: group.actions
      .filter((action) => action.consumer.type !== "task" && !action.container && !isRepair(action, group))
      .map((action) => invertAction(action, group, history)),
  }),
};

/** What the job's consumer still needs, if `now` is the instance that runs. */
export function pendingOf(pass: Pass, job: Job, now: string | undefined): Reaction {
  const atWrites = pass.written?.[job.target];
  // A boot may have loaded a write that others have since replaced, and with no status command a death leaves no sign.
  const isIdle = pass.isIdle && !(isBlind(job.consumer) && job.verb !== "reboot" && pass.run.hasBooted());
  return pendingReaction(job, { now, atWrites, ...pass.progressOn(job), isIdle });
}

/**
 * A service that was down at the plan has no restart in it. To owe it one would leave no old files to go back to if it
 * failed, so the change is undone and planned again.
 */
async function refuseIfStarted(pass: Pass, job: Job): Promise<void> {
  if (pass.undoing || job.verb !== "watch" || job.instance !== undefined) return;
  if (pass.written?.[job.target] === undefined) return;
  if (pendingOf(pass, job, await instanceOf(pass, job)) !== "none")
    throw new Stale(`${nameOfTarget(job)} was started while its files were being written`);
}

async function stop(pass: Pass, job: Job): Promise<void> {
  const { consumer } = job;
  const { begun, done } = pass.progressOn(job);
  // To ask again for a job that a killed run began is to wait for it.
  if ((await instanceOf(pass, job)) !== undefined || (begun && !done && consumer.type === "unit")) {
    const restore = await approvedBlast(pass, job, "stop");
    // What stops with something that we had started was not running before.
    await disturb(pass, job, "stop", pass.undoing ? undefined : restore);
    if (pass.undoing) await stopActivated(pass, job);
  }
  if (pass.undoing && consumer.type === "unit")
    await systemOf(pass.run.host).systemd.resetFailed([consumer.name]);
  await pass.recordActed(job, await instanceOf(pass, job));
}

function isLoadable({ verb, consumer }: Job): boolean {
  return (verb === "start" || verb === "reload" || verb === "restart") && consumer.type !== "task";
}

/** Takes one job once the writes have ended, or finishes one that a killed run began. */
export async function load(pass: Pass, job: Job): Promise<void> {
  const { verb, target, consumer } = job;
  // A boot among the writes starts again what was stopped before them.
  if (verb === "stop" && pass.written?.[target] !== undefined && !isBlind(consumer)) await stop(pass, job);
  if (verb === "stop" || verb === "watch") return restoreCollateral(pass, job);
  if (!isLoadable(job) || pass.progressOn(job).done) return;
  const hasActed = await bringUpToDate(pass, job).catch(async (error: unknown) => {
    const getsRetry = pass.undoing && error instanceof Failure && pass.progressOn(job).begun;
    if (!getsRetry || (await instanceOf(pass, job)) !== undefined) throw error;
  });
  if (hasActed !== undefined) await finish(pass, job, hasActed);
}

async function finish(pass: Pass, job: Job, hasActed: boolean): Promise<void> {
  await restoreCollateral(pass, job);
  // An undo that has touched nothing leaves the ledger's knowledge of what the instance has loaded.
  if (pass.undoing && !pass.hasTouched(job)) return;
  const now = await instanceOf(pass, job);
  if (hasActed || pendingOf(pass, job, now) === "none") await pass.recordActed(job, now);
}

/** Starts, reloads or restarts it, if it needs that. Gives whether it did. */
async function bringUpToDate(pass: Pass, job: Job): Promise<boolean> {
  const { verb, consumer } = job;
  const { begun } = pass.progressOn(job);
  const now = await instanceOf(pass, job);
  const pending = pendingOf(pass, job, now);
  // Its unit is still active, so neither a start nor a reload would bring back a daemon that our change has killed.
  if (pass.undoing && verb === "reload" && pass.hasTouched(job) && (await hasLostDaemon(pass, job))) {
    await disturb(pass, job, "restart", await approvedBlast(pass, job, "restart"));
    return true;
  }
  // The plan did not allow for what it needs now, so that stays pending.
  if (pending !== "none" && pending !== job.reaction) return false;
  if (verb === "start") {
    if (now !== undefined && !isBlind(consumer) && !(begun && consumer.type === "unit")) return false;
    // An undo starts what we took down without another look, since nothing is gained by leaving it down.
    await disturb(pass, job, verb, pass.undoing ? undefined : await approvedBlast(pass, job, verb));
  } else if (now === undefined) {
    const died = await diedWith(pass, job);
    // What someone stopped stays stopped. What we stopped, or what died of our writes, must be started.
    if (died ?? (pass.undoing && pass.hasTouched(job))) await disturb(pass, job, "start", died);
    else if (begun && verb === "restart") await disturb(pass, job, verb);
    else return false;
  } else if (pending !== "none" && (verb === "reload" || verb === "restart")) {
    // With no status command, our restart, or a boot with the failed files, may have left it down.
    const isDoubtful = pass.hasTouched(job) || (pass.undoing && pass.run.hasBooted());
    const mayBeDown = verb === "restart" && isBlind(consumer) && isDoubtful;
    await disturb(pass, job, verb, mayBeDown ? undefined : await approvedBlast(pass, job, verb));
  } else if (begun && consumer.type === "unit") await controlOf(pass.run.host, consumer).act("start");
  else return false;
  return true;
}

async function hasLostDaemon({ run }: Pass, { hadDaemon, consumer }: Job): Promise<boolean> {
  return hadDaemon === true && (await controlOf(run.host, consumer).look()).hasDaemon === false;
}

async function recordUnsure(pass: Pass): Promise<void> {
  const unsure = pass.jobs.filter((job) => hasDriftedInput(pass, job));
  await pass.run.record(...unsure.map(({ target }) => ({ event: "unsure" as const, target })));
}

/** A mark that no evidence has cleared outlasts the intent, as a debt in the ledger. */
async function owe(pass: Pass, job: Job): Promise<void> {
  const { target } = job;
  if (pendingOf(pass, job, pass.written?.[target]) === "none") return;
  const lastKnown = lastEvent(pass.run.events, "acted", (event) => event.target === target) ?? job;
  const instance = await instanceOf(pass, job).catch((error: unknown) => {
    if (error instanceof Failure) return lastKnown.instance;
    throw error;
  });
  const reaction = pendingOf(pass, job, instance);
  if (reaction === "none") return;
  const stops = (job.verb === "stop" ? pass.progressOn(job).begun : lostItsFile(pass, job)) || undefined;
  const because = whyPending(job, reaction, pass);
  await pass.run.record({ event: "owed", target, instance, because, reaction, stops });
}

/** A unit that someone started as we removed its file cannot be restarted, so the next plan stops it. */
function lostItsFile({ run: { host }, steps }: Pass, { consumer: { type, name } }: Job): boolean {
  const isOurs = type === "unit" && operationsOf(steps, "path").some(({ path }) => nameOf(path) === name);
  return isOurs && !unitFilesOf(observeDisk(host.files, host.user.uid), name).fragment;
}
