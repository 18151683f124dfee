// The entries of a module's `commands`.
import { hasType, type Target } from "#model/address.ts";
import { followed } from "#model/disk.ts";
import { progressOn, type Action, type Group } from "#model/intent.ts";
import { isWithin } from "#model/paths.ts";
import { altersMachine, placeOf } from "#model/step.ts";
import { forEachPass, type Driver } from "../../driver/driver.ts";
import type { Pass } from "../../driver/pass.ts";
import { RAN } from "../../input.ts";
import { Stale } from "../../driver/run.ts";
import type { History, Job } from "../../inverse.ts";
import { controlOf } from "../../service/driver/controls.ts";
import { hasDriftedInput } from "../../service/driver/recheck.ts";
import { nameOfTarget } from "../../step-names.ts";
import { afterCommand, beforeCommand } from "./watched-files.ts";

export const commands: Driver = {
  apply: {
    commands: forEachPass(async (pass) => {
      for (const job of pass.jobs.filter(isDue)) await pass.attempt(() => runCommand(pass, job));
    }),
  },
  // One that succeeded, and that the undo does not run again, has had its one run.
  look({ run, group, jobs }) {
    const ran = group.actions.filter(isDue).map(({ target }) => target);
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

/** One that a kill cut short runs again. */
async function runCommand(pass: Pass, job: Job): Promise<void> {
  const { run } = pass;
  if (pass.progressOn(job).done) return;
  try {
    if (hasDriftedInput(pass, job))
      throw new Stale(`what ${nameOfTarget(job)} would read has changed since the plan`);
    run.listener.progress(`Running ${nameOfTarget(job)}`);
    await run.record(...beforeCommand(pass, job));
    await pass.recordActing(job);
    await controlOf(run.host, job.consumer, run.listener).act("start");
  } finally {
    await afterCommand(pass, job);
  }
  await pass.recordActed(job, RAN);
  run.host.files.refresh();
  run.survey = undefined;
}

/** A command that has seen files which are now taken back runs again as it was before, to see the old ones. */
function rerunOf(action: Action, { steps }: Group, { events, ledger, disk }: History): Job | undefined {
  const { target } = action;
  const former =
    hasType(target, "command") && ledger.claims.has(target)
      ? ledger.consumers.get(target)?.declared
      : undefined;
  if (!former || !progressOn(events, target, { undoing: false }).begun) return undefined;
  const read = former.reads.flatMap(({ path }) => [path, followed(disk, path)]);
  const places = steps.filter(altersMachine).flatMap((step) => placeOf(step) ?? []);
  const hasSeen = places.some((place) => read.some((path) => isWithin(place, path)));
  return hasSeen ? { ...action, consumer: former, because: "an undo did not reach it" } : undefined;
}
