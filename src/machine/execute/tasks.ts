import { controlOf } from "../primitives/service/driver/controls.ts";
import type { Consumer } from "../../model/consumer.ts";
import type { Action, Group } from "../../model/intent.ts";
import { RAN } from "../../model/observation.ts";
import { isWithin } from "../../model/paths.ts";
import { altersMachine, placeOf } from "../../model/step.ts";
import { nameOfTarget } from "../primitives/step-names.ts";
import { NO_BLAST } from "./recheck.ts";
import type { Run } from "./run.ts";

/** Runs the group's commands that are due, in order. One that a kill cut short runs again. */
export async function runTasks(run: Run, group: Group): Promise<void> {
  for (const action of tasksOf(group)) await runTask(run, action, action.consumer, false);
}

/**
 * A command that has seen files which are now taken back runs again as it was before, to see the old ones. Gives
 * the others that succeeded, which have had their one run.
 */
export async function undoTasks(
  run: Run,
  group: Group,
  attempt: (work: () => Promise<void>) => Promise<void>,
): Promise<string[]> {
  const { files } = run.host;
  const places = group.steps.filter(altersMachine).flatMap((step) => placeOf(step) ?? []);
  const kept: string[] = [];
  for (const action of tasksOf(group)) {
    const { target } = action;
    const { begun, done } = run.progressOn(target, false);
    const former = run.ledger.claims.has(target) ? run.ledger.consumers.get(target)?.declared : undefined;
    const isRead = (place: string): boolean =>
      former?.reads.some(({ path }) => isWithin(place, path) || isWithin(place, files.follow(path))) === true;
    if (begun && former && places.some(isRead)) await attempt(() => runTask(run, action, former, true));
    else if (done) kept.push(target);
  }
  return kept;
}

async function runTask(run: Run, action: Action, consumer: Consumer, undoing: boolean): Promise<void> {
  const { target } = action;
  if (run.progressOn(target, undoing).done) return;
  run.listener.progress(`Running ${nameOfTarget(action)}`);
  await run.record({ event: "acting", target, undoing, restore: NO_BLAST.restore });
  await controlOf(run.host, consumer, run.listener).act("start");
  await run.record({ event: "acted", target, undoing, instance: RAN });
  run.host.files.refresh();
  run.survey = undefined;
}

function tasksOf({ actions }: Group): Action[] {
  return actions.filter(({ consumer, verb }) => consumer.type === "task" && verb === "restart");
}
