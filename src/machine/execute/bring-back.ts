// The second half of an undo: once the files are as they were, each consumer must run as it did.
import { isBlind, type Reaction } from "../../model/consumer.ts";
import { Failure } from "../../model/diagnostic.ts";
import { lastEvent, type Action } from "../../model/intent.ts";
import type { UnitAction } from "../../model/unit.ts";
import { nameOfTarget } from "../primitives/step-names.ts";
import { isSocket } from "../primitives/service/units/sockets.ts";
import { prepareDocker } from "./actions.ts";
import { bringContainerBack } from "./containers.ts";
import { controlFor, disturb, recordActed, restoreCollateral } from "./disturb.ts";
import { activatedBy, blastNow, leftRunning, NO_BLAST, unplannedStops } from "./recheck.ts";
import { hasDied, revive } from "./revive.ts";
import type { Run } from "./run.ts";
import { MACHINE, precedes, type Written } from "./written.ts";

export interface TakenBack {
  /** The instances that were running when the last write had been taken back. */
  written: Written;
  /** Whether there was any write to take back. */
  wasWritten: boolean;
}

/** A consumer as the undo finds it. */
interface Found {
  instance: string | undefined;
  /** Whether it runs with the writes that were taken back. */
  hasLoaded: boolean;
}

/** What could not be brought back may still run with the files that were taken away. What is down gets a second try. */
export async function bringBackOrOwe(run: Run, action: Action, takenBack: TakenBack): Promise<void> {
  try {
    await bringBack(run, action, takenBack);
  } catch (error) {
    if (!(error instanceof Failure) || error.reason === "RestoreFailed" || action.verb === "replace")
      throw error;
    const instance = await instanceLeft(run, action);
    if (instance === undefined) return bringBack(run, action, takenBack);
    if (takenBack.wasWritten) await oweAfterUndo(run, action, instance);
    throw error;
  }
}

/** What runs after a job has failed. If the consumer gives no answer, it is the last that we knew of. */
export async function instanceLeft(run: Run, action: Action): Promise<string | undefined> {
  const acted = lastEvent(run.events, "acted", ({ target }) => target === action.target);
  const { instance } = await controlFor(run, action, true)
    .look()
    .catch(() => acted ?? action);
  return instance;
}

export async function oweAfterUndo(
  run: Run,
  { target }: Action,
  instance: string | undefined,
  reaction?: Reaction,
): Promise<void> {
  await run.record({ event: "owed", target, instance, because: "an undo did not reach it", reaction });
}

async function bringBack(run: Run, action: Action, takenBack: TakenBack): Promise<void> {
  const { verb, target, reaction, because } = action;
  if (run.progressOn(target, true).done) return;
  if (verb === "reboot") return oweIfRestarted(run, action, takenBack);
  if (verb === "replace") return bringContainerBack(run, action, takenBack.wasWritten);
  // A boot may have loaded a write that others have since replaced, leaving no sign of it.
  const mayHaveDiedOfWrites = takenBack.wasWritten || run.hasBooted();
  if (mayHaveDiedOfWrites && (await hasDied(run, action))) await revive(run, action, true);
  const found = await find(run, action, takenBack);
  if (verb === "stop" && isUpAgain(action, found, takenBack)) {
    await restoreCollateral(run, action, true);
    await oweAfterUndo(run, action, found.instance, "restart");
  } else if (mayDisturb(run, action, found)) await runAsBefore(run, action, jobFor(run, action, found));
  else if (found.hasLoaded && reaction !== "none")
    await run.record({ event: "owed", target, instance: found.instance, because });
}

/** Whether others, or a boot, started it with the writes. The plan named its stop, and no restart. */
function isUpAgain(action: Action, { instance, hasLoaded }: Found, { wasWritten }: TakenBack): boolean {
  return wasWritten && hasLoaded && instance !== action.instance && !isBlind(action.consumer);
}

/** What a boot has loaded, a reboot takes back. What others loaded with a restart needs only another. */
async function oweIfRestarted(run: Run, action: Action, takenBack: TakenBack): Promise<void> {
  if (takenBack.written[MACHINE] !== run.intent.occasion.boot) return;
  const found = await find(run, action, takenBack);
  if (isUpAgain(action, found, takenBack)) await oweAfterUndo(run, action, found.instance, "restart");
}

async function find(run: Run, action: Action, { written, wasWritten }: TakenBack): Promise<Found> {
  const { instance } = await controlFor(run, action, true).look();
  const isNew = instance !== action.instance;
  // A restart that failed before it stopped anything. Only a `commands` service keeps its instance through one.
  const isUnreached = action.verb === "restart" && action.consumer.type !== "commands" && !isNew;
  // An instance that started between the writes and their undoing has loaded them, whoever started it.
  const followsWrites = isBegun(run, action) ? !isUnreached : wasWritten && isNew;
  // A socket takes its new files at the daemon-reload, which closes its old ports until it is restarted.
  const isReloaded = wasWritten && action.verb === "restart" && isSocket(action.target) && !action.program;
  return { instance, hasLoaded: (followsWrites || isReloaded) && precedes(instance, written, action.target) };
}

/** No plan named the restart of what others started, or of what we started and that had to be left running. */
function mayDisturb(run: Run, action: Action, { hasLoaded }: Found): boolean {
  if (action.verb !== "start") return action.verb !== "watch";
  const isLeftRunning = hasLoaded && !isBlind(action.consumer);
  return isBegun(run, action) && !isLeftRunning;
}

function jobFor(run: Run, action: Action, { instance, hasLoaded }: Found): UnitAction | undefined {
  const { verb, consumer } = action;
  // What we started was stopped before its files went.
  if (verb === "start") return undefined;
  if (instance === undefined && action.instance !== undefined && isTouched(run, action)) return "start";
  if (verb === "stop") return isBegun(run, action) && isBlind(consumer) ? "start" : undefined;
  return hasLoaded && (verb === "reload" || verb === "restart") ? verb : undefined;
}

async function runAsBefore(run: Run, action: Action, job: UnitAction | undefined): Promise<void> {
  if (job === undefined && !isTouched(run, action)) return undoPreparation(run, action);
  if (job === "restart") await restartAgain(run, action);
  else if (job) await disturb(run, action, job, NO_BLAST.restore, true);
  await restoreCollateral(run, action, true);
  await recordActed(run, action, true);
}

/** An undo, too, stops only what the plan named. Others, or a boot, may have started more since. */
async function restartAgain(run: Run, action: Action): Promise<void> {
  await prepareDocker(run, action, true);
  const blast = await blastNow(run, action, "restart");
  const activated = await activatedBy(run, action);
  const others = unplannedStops(run, blast)
    .map((target) => nameOfTarget({ target }))
    .filter((name) => !activated.includes(name));
  if (others.length > 0) throw leftRunning(action, "restart", others);
  await disturb(run, action, "restart", blast.restore, true);
}

/** The restart of Docker never came, but the reload before it may have. */
async function undoPreparation(run: Run, action: Action): Promise<void> {
  const prepared = lastEvent(run.events, "prepared", ({ target }) => target === action.target);
  if (action.verb === "restart" && prepared) await prepareDocker(run, action, true);
}

function isBegun(run: Run, { target }: Action): boolean {
  return run.progressOn(target, false).begun;
}

/** Whether we have begun a job on it, going either way. */
function isTouched(run: Run, action: Action): boolean {
  return isBegun(run, action) || run.progressOn(action.target, true).begun;
}
