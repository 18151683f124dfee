import { systemOf } from "../primitives/service/driver/controls.ts";
import { isBlind } from "../../model/consumer.ts";
import type { Action } from "../../model/intent.ts";
import { fateOfDocker } from "../plan/consumers/blast.ts";
import { DOCKER_TARGET, DOCKER_UNIT } from "../../config/programs/docker.ts";
import { programNamed } from "../../config/programs/index.ts";
import { replace } from "./containers.ts";
import { controlFor, disturb, recordActed, restoreCollateral } from "./disturb.ts";
import { reloadBeforeRestart } from "./docker-reload.ts";
import {
  blastAsPlanned,
  blastNow,
  hasDriftedInput,
  NO_BLAST,
  refuseIfUntouched,
  unplannedStops,
} from "./recheck.ts";
import type { Run } from "./run.ts";
import { precedes, type Written } from "./written.ts";

/** Takes one action, or finishes one that a killed run began. */
export async function act(run: Run, action: Action, written: Written): Promise<void> {
  const { verb, container, skipped, target, ifStarted, consumer } = action;
  const { begun, done } = run.progressOn(target, false);
  const instance = written[target];
  // A stop comes before the writes, and a boot among them starts it again.
  const isUpAgain = verb === "stop" && instance !== undefined && !isBlind(consumer);
  if (skipped || (done && !isUpAgain)) return;
  if (ifStarted && !begun && instance !== undefined && instance !== action.instance) {
    const because = "it started with files that were then put right";
    await run.record({ event: "owed", target, instance, because, reaction: ifStarted });
  } else if (verb === "start" || verb === "stop") await changeState(run, action, verb, written);
  else if (verb === "replace" && container) await replace(run, action, container);
  else if (verb === "reload" || verb === "restart") await makeLoad(run, action, verb, written);
  else if (verb === "watch") await watch(run, action, written);
}

/** The restart that `act` is to make needs this first. It comes early, since a pull may need what it loads. */
export async function prepareDocker(run: Run, action: Action, undoing: boolean): Promise<void> {
  if (
    action.skipped ||
    fateOfDocker(action.disruptions) !== "restart" ||
    run.progressOn(action.target, undoing).begun
  )
    return;
  const states = await systemOf(run.host).systemd.states([DOCKER_UNIT]);
  if (states.get(DOCKER_UNIT) !== "active" || (!undoing && hasDriftedInput(run, action))) return;
  await run.record({ event: "prepared", target: action.target });
  await reloadBeforeRestart(run, action.target === DOCKER_TARGET ? (action.program?.keys ?? []) : []);
  run.survey = undefined;
}

async function changeState(
  run: Run,
  action: Action,
  verb: "start" | "stop",
  written: Written,
): Promise<void> {
  const { instance } = await controlFor(run, action, false).look();
  const { begun } = run.progressOn(action.target, false);
  const isThere = !isBlind(action.consumer) && (instance !== undefined) === (verb === "start");
  if (!isThere || (begun && action.consumer.type === "unit")) {
    const blast = await blastAsPlanned(run, action, verb);
    await disturb(run, action, verb, blast.restore, false);
  } else if (verb === "start" && !begun && precedes(instance, written, action.target)) {
    await run.record({
      event: "owed",
      target: action.target,
      instance,
      because: "it was started while its files were being written",
    });
    return;
  }
  await restoreCollateral(run, action, false);
  await recordActed(run, action, false);
}

async function makeLoad(
  run: Run,
  action: Action,
  verb: "reload" | "restart",
  written: Written,
): Promise<void> {
  const { target, because } = action;
  const control = controlFor(run, action, false);
  const { instance } = await control.look();
  const { begun } = run.progressOn(target, false);
  const isPaid = instance !== undefined && !precedes(instance, written, target);
  // What someone stopped reads its files afresh when it starts. What we stopped must be started.
  const isDue = instance === undefined ? begun && verb === "restart" : !isPaid;
  if (isDue) {
    const isOwnReload = verb === "reload" && programNamed(action.program?.name)?.reload !== undefined;
    const blast = isOwnReload ? NO_BLAST : await blastNow(run, action, verb);
    const mayBeDown = instance === undefined || (begun && verb === "restart" && isBlind(action.consumer));
    if (!mayBeDown && (unplannedStops(run, blast).length > 0 || hasDriftedInput(run, action))) {
      if (instance === action.instance) refuseIfUntouched(run, action);
      await run.record({ event: "owed", target, instance, because });
      return;
    }
    await disturb(run, action, verb, blast.restore, false);
  } else if (begun && isPaid && action.consumer.type === "unit") await control.act("start");
  await restoreCollateral(run, action, false);
  await recordActed(run, action, false);
}

/** No plan named it, so it is not disturbed now. The next plan will name it. */
async function watch(
  run: Run,
  { target, reaction, because, instance: planned }: Action,
  written: Written,
): Promise<void> {
  const instance = written[target];
  if (instance === undefined || instance === planned) return;
  if (reaction !== "none") await run.record({ event: "owed", target, instance, because });
}
