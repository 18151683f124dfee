import { undoContainer } from "../../drivers/container.ts";
import { systemOf } from "../../drivers/controls.ts";
import { isBlind } from "../../model/consumer.ts";
import { Failure } from "../../model/diagnostic.ts";
import { lastEvent, nameOfGroup, type Action, type Group } from "../../model/intent.ts";
import { listed } from "../../model/wording.ts";
import { nameOfTarget } from "../../plan/statuses.ts";
import { prepareDocker } from "./actions.ts";
import { controlFor, disturb, recordActed, restoreCollateral } from "./disturb.ts";
import { reboot, removeResumeUnit } from "./reboot.ts";
import { blastNow, NO_BLAST, startedOnTopOf } from "./recheck.ts";
import type { Run } from "./run.ts";
import { hasDied, revive } from "./revive.ts";
import { holdsWrites, undoWrites } from "./undo-writes.ts";
import { SETTLE_MS, watchedOf } from "./verify.ts";
import { endWrites, MACHINE, precedes, type Written } from "./written.ts";

/** Brings back the state before a failed group, and closes it. What goes wrong is noted, and stops nothing else. */
export async function undo(run: Run, stage: number, group: Group): Promise<void> {
  const scope = `undo ${nameOfGroup(group)}`;
  const troubles: string[] = [];
  const attempt = async (work: () => Promise<void>): Promise<void> => {
    try {
      await work();
    } catch (error) {
      troubles.push(run.describe(group, error));
    }
  };
  const actions = group.actions.filter(({ skipped }) => !skipped);
  run.listener.progress(`Undoing ${group.modules.map(({ name }) => name).join(", ")}`);
  await run.record();
  if (run.written(scope) === undefined) {
    const idle = (!run.hadFailed(group) && !holdsWrites(run, stage, group)) || undefined;
    for (const action of actions.toReversed()) await attempt(() => stopWhatWeStarted(run, action));
    const kept = await undoWrites(run, stage, group, troubles);
    await run.record({ event: "undone", group: nameOfGroup(group), kept, troubles: [...troubles], idle });
    await endWrites(run, scope, [group], (_, work) => attempt(work));
  }
  const written = run.written(scope) ?? {};
  const undone = run.events.flatMap((event) =>
    event.event === "undone" && event.group === nameOfGroup(group) ? event : [],
  );
  const wasWritten = !undone.some(({ idle }) => idle);
  for (const action of actions) await attempt(() => bringBackOrOwe(run, action, written, wasWritten));
  const reboots = actions.filter(({ verb }) => verb === "reboot");
  // A boot has loaded the writes whether or not we asked for it.
  if (wasWritten && written[MACHINE] !== run.intent.occasion.boot)
    await attempt(() => reboot(run, reboots, written[MACHINE], true));
  else if (reboots.some(({ target }) => run.progressOn(target, false).begun))
    await attempt(() => removeResumeUnit(run));
  const watched = watchedOf(run, group, true);
  if (watched.length > 0) await run.host.clock.sleep(SETTLE_MS);
  for (const each of watched) await attempt(() => each.verify());

  const all = new Set([...undone.flatMap((event) => event.troubles), ...troubles]);
  const trouble = all.size > 0 ? `Undoing it went wrong too: ${[...all].join("\n")}` : undefined;
  await run.record({
    event: "closed",
    group: nameOfGroup(group),
    kept: undone.flatMap(({ kept }) => kept),
    trouble,
  });
}

/** Before its files go, since a unit or a command may need them to stop. */
async function stopWhatWeStarted(run: Run, action: Action): Promise<void> {
  const { verb, consumer, target } = action;
  if (verb !== "start" || !run.progressOn(target, false).begun) return;
  const isRunning = (await controlFor(run, action, false).look()).instance !== undefined;
  if (isRunning && (consumer.type !== "commands" || consumer.commands?.stop)) {
    const others = await startedOnTopOf(run, action);
    if (others.length > 0)
      throw new Failure(
        "LeftRunning",
        `${nameOfTarget(action)} is left running, since to stop it would now also stop ${listed(others)}`,
      );
    await run.record({ event: "acting", target, undoing: true, restore: NO_BLAST.restore });
    await controlFor(run, action, false).act("stop");
  }
  if (consumer.type === "unit") await systemOf(run.host).systemd.resetFailed([consumer.name]);
}

/** Makes the consumer run as it did, on the files as they were. */
async function bringBack(run: Run, action: Action, written: Written, wasWritten: boolean): Promise<void> {
  const { verb, target, container, reaction, because } = action;
  if (run.progressOn(target, true).done || verb === "reboot") return;
  const { begun } = run.progressOn(target, false);
  if (verb === "replace") {
    if (!begun || container === undefined) return;
    await undoContainer(systemOf(run.host).docker, container);
    return recordActed(run, action, true);
  }
  // A boot may have loaded a write that others have since replaced, leaving no sign of it.
  if ((wasWritten || run.hasBooted()) && (await hasDied(run, action))) await revive(run, action, true);
  const { instance } = await controlFor(run, action, true).look();
  // A restart that failed before it stopped anything. Only a `commands` service keeps its instance through one.
  const isUnreached =
    verb === "restart" && action.consumer.type !== "commands" && instance === action.instance;
  // An instance that started between the writes and their undoing has loaded them, whoever started it.
  const hasLoaded =
    !isUnreached &&
    precedes(instance, written, target) &&
    (begun || (wasWritten && instance !== action.instance));
  const isLeftRunning = action.consumer.type === "unit" && hasLoaded;
  if (verb === "watch" || (verb === "start" && (!begun || isLeftRunning))) {
    if (hasLoaded && reaction !== "none") await run.record({ event: "owed", target, instance, because });
    return;
  }
  const isTouched = begun || run.progressOn(target, true).begun;
  const isDown = instance === undefined && isTouched && action.instance !== undefined;
  const job =
    verb === "start"
      ? undefined
      : isDown || (verb === "stop" && begun && isBlind(action.consumer))
        ? "start"
        : hasLoaded && verb !== "stop"
          ? verb
          : undefined;
  if (job === undefined && !isTouched) {
    // The restart of Docker never came, but the reload before it may have.
    if (
      verb === "restart" &&
      run.events.some((event) => event.event === "prepared" && event.target === target)
    )
      await prepareDocker(run, action, true);
    return;
  }
  if (job === "restart") await prepareDocker(run, action, true);
  const { restore } = job === "restart" ? await blastNow(run, action, job) : NO_BLAST;
  if (job) await disturb(run, action, job, restore, true);
  await restoreCollateral(run, action, true);
  await recordActed(run, action, true);
}

/** What could not be brought back may still run with the files that were taken away. What is down gets a second try. */
async function bringBackOrOwe(
  run: Run,
  action: Action,
  written: Written,
  wasWritten: boolean,
): Promise<void> {
  const { target, verb } = action;
  try {
    await bringBack(run, action, written, wasWritten);
  } catch (error) {
    if (!(error instanceof Failure) || error.reason === "RestoreFailed" || verb === "replace") throw error;
    const acted = lastEvent(run.events, "acted", (event) => event.target === target);
    const { instance } = await controlFor(run, action, true)
      .look()
      .catch(() => acted ?? action);
    if (instance === undefined) return bringBack(run, action, written, wasWritten);
    if (wasWritten)
      await run.record({ event: "owed", target, instance, because: "an undo did not reach it" });
    throw error;
  }
}
