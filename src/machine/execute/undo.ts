import { controlOf, systemOf } from "../primitives/service/driver/controls.ts";
import { readNode } from "../primitives/path/driver/disk.ts";
import { modulesOfGroup, nameOfGroup, type Action, type Group } from "../../model/intent.ts";
import { satisfies } from "../../model/node.ts";
import { nameOf } from "../../model/paths.ts";
import { undeclared } from "../plan/consumers/readers.ts";
import { makesWay } from "../primitives/container/exclusive.ts";
import { concernsSystemd } from "../primitives/service/units/files.ts";
import { bringBackOrOwe } from "./bring-back.ts";
import { lookAtContainers } from "./containers-seen.ts";
import { withdraw } from "./containers.ts";
import { controlFor } from "./disturb.ts";
import { rebootBackOrOwe, removeResumeUnit } from "./reboot.ts";
import { activatedBy, leftRunning, NO_BLAST, startedOnTopOf } from "./recheck.ts";
import type { Run } from "./run.ts";
import { undoSettings } from "./settings.ts";
import { holdsWrites, undoWrites } from "./undo-writes.ts";
import { SETTLE_MS, watchedOf } from "./verify.ts";
import { changesOf } from "./writes.ts";
import { endWrites, MACHINE } from "./written.ts";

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
  const actions = group.actions.filter(({ skipped, consumer }) => !skipped && consumer.type !== "task");
  run.listener.progress(`Undoing ${modulesOfGroup(group).join(", ")}`);
  // The failure must be durable before any write is taken back.
  await run.record();
  if (run.written(scope) === undefined) {
    const idle = (!run.hadFailed(group) && !holdsWrites(run, stage, group)) || undefined;
    for (const action of actions.toReversed()) await attempt(() => stopWhatWeStarted(run, group, action));
    const kept = await undoWrites(run, stage, group, troubles);
    kept.push(...(await undoSettings(run, group, attempt)));
    await run.record({ event: "undone", group: nameOfGroup(group), kept, troubles: [...troubles], idle });
    await endWrites(run, scope, [group], (_, work) => attempt(work));
  }
  const written = run.written(scope) ?? {};
  const undone = run.events.flatMap((event) =>
    event.event === "undone" && event.group === nameOfGroup(group) ? event : [],
  );
  const wasWritten = !undone.some(({ idle }) => idle);
  // What made way comes back last, once its ports are free again.
  const isLast = (action: Action): number => Number(makesWay(action, actions));
  for (const action of actions.toSorted((a, b) => isLast(a) - isLast(b)))
    await attempt(() => bringBackOrOwe(run, action, { written, wasWritten }));
  const reboots = actions.filter(({ verb }) => verb === "reboot");
  // A boot has loaded the writes whether or not we asked for it.
  if (wasWritten && written[MACHINE] !== run.intent.occasion.boot)
    await attempt(() => rebootBackOrOwe(run, reboots, written));
  else if (reboots.some(({ target }) => run.progressOn(target, false).begun))
    await attempt(() => removeResumeUnit(run));
  const watched = watchedOf(run, group, true);
  if (watched.length > 0) await run.host.clock.sleep(SETTLE_MS);
  for (const each of watched) await attempt(() => each.verify());
  await attempt(() => lookAtContainers(run, group, true));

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
async function stopWhatWeStarted(run: Run, group: Group, action: Action): Promise<void> {
  const { verb, consumer, target } = action;
  if (verb === "replace") return withdraw(run, action);
  const isStartedByUs = verb === "start" && run.progressOn(target, false).begun;
  if (!isStartedByUs && !isStartedByOurFiles(run, group, action)) return;
  const isRunning = (await controlFor(run, action, false).look()).instance !== undefined;
  if (isRunning && (consumer.type !== "commands" || consumer.commands?.stop)) {
    const others = await startedOnTopOf(run, action);
    if (others.length > 0) throw leftRunning(action, "stop", others);
    await run.record({ event: "acting", target, undoing: true, restore: NO_BLAST.restore });
    await controlFor(run, action, false).act("stop");
    for (const name of await activatedBy(run, action))
      await controlOf(run.host, undeclared(name)).act("stop");
  }
  if (consumer.type === "unit") await systemOf(run.host).systemd.resetFailed([consumer.name]);
}

/** Whether a unit that was down can only be up through the group's writes: its new file, or its enabling and a boot. */
function isStartedByOurFiles(run: Run, group: Group, { consumer, instance }: Action): boolean {
  if (consumer.type !== "unit" || instance !== undefined) return false;
  return changesOf(group).some(
    ({ path, from, to }) =>
      from.type === "absent" &&
      concernsSystemd(path) &&
      nameOf(path) === consumer.name &&
      (to.type === "file" || run.hasBooted()) &&
      satisfies(readNode(run.host.files, path), to),
  );
}
