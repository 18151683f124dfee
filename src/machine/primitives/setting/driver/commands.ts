// The entries of a module's `commands`.
import { hasType, type Target } from "#model/address.ts";
import { Failure } from "#model/diagnostic.ts";
import { followed } from "#model/disk.ts";
import { earlyWrites } from "#model/decided.ts";
import { actionsOfIntent, progressOn, type Action, type Group } from "#model/intent.ts";
import { isWithin } from "#model/paths.ts";
import { altersMachine, operationsOf, placeOf } from "#model/step.ts";
import { sameValue } from "#model/value.ts";
import { NOT_FOUND } from "../../../host/commands.ts";
import { COMMAND_TIMEOUT_MS, ProgramFailure } from "../../../host/demand.ts";
import { forEachPass, type Driver, type Phase } from "../../driver/driver.ts";
import type { Pass } from "../../driver/pass.ts";
import { RAN } from "../../input.ts";
import { Impeded, Stale } from "../../driver/run.ts";
import type { History, Job } from "../../inverse.ts";
import { controlOf } from "../../service/driver/controls.ts";
import { hasDriftedInput } from "../../service/driver/recheck.ts";
import { askTask, leftRunning } from "../../service/driver/task.ts";
import { nameOfTarget } from "../../step-names.ts";
import { asRelease } from "../commands.ts";
import { afterCommand, beforeCommand } from "./watched-files.ts";

export const commands: Driver = {
  apply: { retire: runAll("retire"), commands: runAll("commands"), afterServices: runAll("afterServices") },
  // One that succeeded, and that the undo does not run again, has had its one run.
  look({ run, group, jobs }) {
    // A check that passed without a run may owe that to files which are now taken back.
    const onlyAsked = ({ target, consumer }: Action): boolean =>
      consumer.task?.check !== undefined && !progressOn(run.events, target, { undoing: false }).begun;
    const ran = group.actions
      .filter((action) => isDue(action) && !onlyAsked(action))
      .map(({ target }) => target);
    const stays = (target: Target): boolean =>
      progressOn(run.events, target, { undoing: false }).done && !jobs.some((job) => job.target === target);
    return Promise.resolve({ taken: ran.filter(stays) });
  },
  invert: (group, history) => ({
    jobs: group.actions.filter(isDue).flatMap((action) => rerunOf(action, group, history) ?? []),
  }),
};

function isDue({ consumer, verb }: Action): boolean {
  return consumer.type === "task" && verb === "restart";
}

/** A command with `after` needs its service. So it comes last, and is taken back before the service can stop. */
function phaseOf({ consumer: { task } }: Job): Phase {
  if (task?.after === undefined) return "commands";
  return task.isRelease ? "retire" : "afterServices";
}

/** What is taken back goes first, in reverse order. */
function runAll(phase: Phase): (passes: readonly Pass[]) => Promise<void> {
  return forEachPass(async (pass) => {
    const due = pass.jobs.filter((job) => isDue(job) && phaseOf(job) === phase);
    const releases = due.filter(({ consumer }) => consumer.task?.isRelease).toReversed();
    for (const job of new Set([...releases, ...due])) await pass.attempt(() => runCommand(pass, job));
  });
}

/** One that a kill cut short runs again. */
async function runCommand(pass: Pass, job: Job): Promise<void> {
  const { run } = pass;
  if (pass.progressOn(job).done) return;
  try {
    if (hasDriftedInput(pass, job))
      throw new Stale(`what ${nameOfTarget(job)} would read has changed since the plan`);
    const isToRun = await isNeeded(pass, job);
    if ((isToRun || job.consumer.task?.check) && isTooEarly(pass, job)) return await putOff(pass, job);
    if (isToRun) {
      run.listener.progress(`Running ${nameOfTarget(job)}`);
      await run.record(...beforeCommand(pass, job));
      await pass.recordActing(job);
      await controlOf(run.host, job.consumer, run.listener).act("start");
      await requireChecked(pass, job);
    }
  } finally {
    await afterCommand(pass, job);
  }
  await pass.recordActed(job, RAN);
  run.host.files.refresh();
  run.survey = undefined;
}

/** Whether a service has yet to load what a command wrote, which only the next plan can have it do. */
function isTooEarly(pass: Pass, job: Job): boolean {
  const { intent, events } = pass.run;
  if (pass.undoing || job.awaits === undefined || pass.progressOn(job).begun) return false;
  return earlyWrites(actionsOfIntent(intent), events).some((write) =>
    job.awaits?.some(
      ({ target, paths }) =>
        paths.some((path) => write.paths.includes(path)) &&
        !progressOn(events.slice(events.indexOf(write)), target, { undoing: false }).begun,
    ),
  );
}

/** The run is owed, so the next plan puts it after the restart. */
function putOff({ run }: Pass, { target }: Job): Promise<void> {
  const because = "it had to wait for a service to load its files";
  return run.record({ event: "owed", target, instance: RAN, because, reaction: "restart" });
}

async function isNeeded(pass: Pass, job: Job): Promise<boolean> {
  const { host, events, listener } = pass.run;
  const { consumer, ifWritten, target } = job;
  const { check, found } = consumer.task ?? {};
  const { begun } = pass.progressOn(job);
  if (
    ifWritten &&
    !events.some((each) => each.event === "wrote" && each.paths.some((path) => ifWritten.includes(path)))
  )
    return false;
  if (check === undefined) return true;
  // A command that a killed run left running may yet make the check pass, so it is waited for, with its own timeout.
  const after = begun ? leftRunning(host.files, listener) : undefined;
  const asked = after ? { ...consumer, timeoutMs: consumer.timeoutMs ?? COMMAND_TIMEOUT_MS } : consumer;
  const { ok, exitCode, ending } = await askTask(host, asked, check, after);
  if (ok) return false;
  if (exitCode === undefined && ending !== NOT_FOUND)
    throw new Failure("CommandFailed", `the check of ${nameOfTarget(job)} ${ending}`);
  // The plan could not ask if the server was not up yet.
  const { verdict, operation } = pass.steps.find(({ id }) => id === target) ?? {};
  const isFirst = verdict === "create" && !begun && operation?.type === "setting" && !operation.takes;
  if (found && isFirst && (await askTask(host, consumer, found)).ok)
    throw new Impeded(
      "Found",
      `found what ${nameOfTarget(job)} checks already there, and different; take the module to overwrite it`,
    );
  return true;
}

async function requireChecked({ run }: Pass, job: Job): Promise<void> {
  const check = job.consumer.task?.check;
  if (check === undefined) return;
  const { ok, ending, stdout, stderr } = await askTask(run.host, job.consumer, check);
  const message = `${nameOfTarget(job)} ran, and then its check ${ending}`;
  if (!ok) throw new ProgramFailure("CommandFailed", message, `${stdout.trimEnd()}\n${stderr}`);
}

/**
 * A command that has seen files which are now taken back runs again as it was before, to see the old ones. So does
 * one whose `onRelease` has run, one whose `writes` changed what is read, and one with a `check` that has run as newly
 * declared. A first run is taken back by the command's `onRelease`.
 */
function rerunOf(planned: Action, { steps }: Group, { events, ledger, disk }: History): Job | undefined {
  const action = { ...planned, ifWritten: undefined, because: "an undo did not reach it" };
  const { target, consumer } = action;
  const { begun, done } = progressOn(events, target, { undoing: false });
  const former =
    hasType(target, "command") && ledger.claims.has(target)
      ? ledger.consumers.get(target)?.declared
      : undefined;
  if (!begun) return undefined;
  if (!former) {
    const release = done ? asRelease(consumer) : undefined;
    return release && { ...action, consumer: release };
  }
  const read = former.reads.flatMap(({ path }) => [path, followed(disk, path)]);
  const places = steps.filter(altersMachine).flatMap((step) => placeOf(step) ?? []);
  const trees = operationsOf(steps, "artifact").map(({ path }) => path);
  const hasSeen = read.some(
    (path) => places.some((place) => isWithin(place, path)) || trees.some((tree) => isWithin(path, tree)),
  );
  const hasBuilt =
    consumer.task?.writes && events.some((event) => event.event === "wrote" && event.target === target);
  // It ran for another command's write, or because the module's changes made its check fail.
  const hasFollowed = planned.ifWritten ?? (planned.isRecheck && former.task?.check);
  const declaresOtherState = former.task?.check !== undefined && !sameValue(former.task, consumer.task);
  return hasSeen || declaresOtherState || hasBuilt || hasFollowed || consumer.task?.isRelease
    ? { ...action, consumer: former }
    : undefined;
}
