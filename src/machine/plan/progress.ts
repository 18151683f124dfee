// What an intent did, read from its events.
import { hasType, type Address, type Target } from "#model/address.ts";
import type { Disruption } from "#model/disruption.ts";
import { decidedGroup } from "#model/decided.ts";
import {
  failureOf,
  lastEvent,
  nameOfGroup,
  progressOn,
  undoScopeOf,
  type Action,
  type Group,
  type GroupModule,
  type Intent,
  type Leftover,
  type Progress,
} from "#model/intent.ts";
import type { ModuleStatus, PlannedDisruption } from "#model/plan.ts";
import { resourceOfSetting, spelledOut } from "#model/setting.ts";
import type { Step } from "#model/step.ts";
import { sameValue } from "#model/value.ts";
import { nameOfTarget } from "../primitives/step-names.ts";
import { pendingStatus, readyStatus } from "./statuses.ts";

/** Of a group that failed, those that were not taken back. */
export function stepsTaken({ stages }: Intent, events: readonly Progress[]): Step[] {
  const taken = stages.flat().flatMap((group) => {
    if (!failureOf(events, group)) return group.steps;
    const kept = closingOf(events, group)?.kept ?? [];
    return group.steps.filter(({ id }) => kept.includes(id));
  });
  // A command may turn out not to be needed, as when its check passes by then.
  return taken.map((step) => {
    const run = hasType(step.id, "command") ? progressOn(events, step.id, { undoing: false }) : undefined;
    const isPutOff = run && lastEvent(events, "owed", ({ target }) => target === step.id);
    return (run?.done || isPutOff) && !run?.begun ? { ...step, operation: undefined } : step;
  });
}

/** What else the groups that failed have left changed. */
export function leftovers(
  { stages }: Intent,
  events: readonly Progress[],
): (Leftover & { module: string })[] {
  const failed = stages.flat().filter((group) => failureOf(events, group));
  return failed.flatMap((group) => {
    const module = nameOfGroup(group);
    const { left = [], trouble } = closingOf(events, group) ?? {};
    return [
      ...left.map((each) => ({ module, ...each })),
      ...group.actions.flatMap((action) => commandLeft(action, group, events) ?? []),
      ...(trouble ? [{ module, message: `the undo of module ${module} went wrong` }] : []),
    ];
  });
}

/** The modules that failed after something had been changed, and whose undo left nothing behind. */
export function modulesUndone({ stages }: Intent, events: readonly Progress[]): string[] {
  return stages.flat().flatMap((group) => {
    const undone = lastEvent(events, "undone", (event) => event.group === nameOfGroup(group));
    const closing = closingOf(events, group);
    const isClean = closing && !closing.trouble && !closing.kept?.length && !closing.left?.length;
    return undone && !undone.idle && isClean ? group.modules.map(({ name }) => name) : [];
  });
}

/** A command that ran, unless the undo ran it as it was before, or took back its first run. */
function commandLeft(
  { target, consumer, modules }: Action,
  group: Group,
  events: readonly Progress[],
): (Leftover & { module: string }) | undefined {
  const { begun, done } = progressOn(events, target, { undoing: false });
  // One that is its own check changes nothing.
  if (!hasType(target, "command") || !begun || sameValue(consumer.task?.run, consumer.task?.check))
    return undefined;
  const step = group.steps.find(({ id, operation }) => id === target && operation);
  if (progressOn(events, target, { undoing: true }).done || !(step || done)) return undefined;
  const resource = resourceOfSetting({ type: "command", name: consumer.name });
  const module = step?.module ?? modules[0] ?? nameOfGroup(group);
  return { module, resource, message: `${spelledOut(resource)} ran` };
}

function closingOf(events: readonly Progress[], group: Group): (Progress & { event: "closed" }) | undefined {
  return lastEvent(events, "closed", (event) => event.group === nameOfGroup(group));
}

/** Those of a group that was then undone count too: the disturbance happened. */
export function disruptionsMade({ stages }: Intent, events: readonly Progress[]): PlannedDisruption[] {
  const begun = new Set(events.flatMap((event) => (event.event === "acting" ? event.target : [])));
  for (const event of events) if (event.event === "spared") begun.delete(event.target);
  const running: ReadonlyMap<Target, boolean> = containersSeen(events);
  return stages.flat().flatMap((group) =>
    decidedGroup(group, events).actions.flatMap((action) => {
      const { target, verb, skipped, disruptions, modules } = action;
      const isTaken =
        verb === "stop" && !group.handover ? wasStopped(action, group, events) : begun.has(target);
      const isMade = skipped ? !failureOf(events, group) : isTaken;
      return isMade
        ? disruptions.map((disruption) => ({
            ...asSeen(disruption, running.get(disruption.target)),
            modules,
          }))
        : [];
    }),
  );
}

/** A stop may fail and leave its service running, or find it down already, since another of our stops took it along. */
function wasStopped({ target, instance }: Action, group: Group, events: readonly Progress[]): boolean {
  const { begun, done } = progressOn(events, target, { undoing: false });
  if (done) return group.actions.some((each) => progressOn(events, each.target, { undoing: false }).begun);
  const afterUndo = lastEvent(events, "written", ({ scope }) => scope === undoScopeOf(group));
  return begun && afterUndo?.instances[target] !== instance;
}

/** By target, whether each container that was disturbed ran when we last looked. */
export function containersSeen(events: readonly Progress[]): Map<Address<"container">, boolean> {
  const seen = events.flatMap((event) => (event.event === "seen" ? Object.entries(event.running) : []));
  return new Map(seen as [Address<"container">, boolean][]);
}

/** A container's fate as it turned out, where that is not what the plan said. */
function asSeen(disruption: Disruption, isRunning: boolean | undefined): Disruption {
  const { action, returns, collateral } = disruption;
  if (isRunning === false && action !== "stop")
    return { ...disruption, action: "stop", returns: returns && "never" };
  return isRunning && collateral && returns === "never"
    ? { ...disruption, action: "restart", returns: "restored" }
    : disruption;
}

export function statusesAfter({ stages }: Intent, events: readonly Progress[]): ModuleStatus[] {
  return stages.flat().flatMap((group) => group.modules.map((module) => statusAfter(module, group, events)));
}

function statusAfter({ name, inputs }: GroupModule, group: Group, events: readonly Progress[]): ModuleStatus {
  const failed = failureOf(events, group);
  if (failed) {
    const trouble = closingOf(events, group)?.trouble;
    if (trouble) return { name, ...failed.failure, message: `${failed.failure.message}\n${trouble}` };
    return failed.stale ? { name, ...failed.failure, state: "Pending" } : { name, ...failed.failure };
  }
  if (group.handover) return pendingStatus(name, "Groundwork", "the rest follows the packages and accounts");
  const debt = group.actions.find(
    ({ target, modules }) =>
      modules.includes(name) && lastEvent(events, "owed", (event) => event.target === target),
  );
  if (debt) return pendingStatus(name, "RestartOwed", `${nameOfTarget(debt)} has yet to load its files`);
  return inputs === undefined
    ? { name, state: "Ready", reason: "Released", message: "released" }
    : readyStatus(name);
}
