// What an intent did, read from its events.
import { GROUNDWORK } from "../model/groundwork.ts";
import { lastEvent, nameOfGroup, type Intent, type Progress } from "../model/intent.ts";
import type { ModuleStatus, PlannedDisruption } from "../model/plan.ts";
import type { Step } from "../model/step.ts";
import { failureOf } from "./commit.ts";
import { readyStatus } from "./statuses.ts";
import { nameOfTarget } from "./step-names.ts";

export function stepsTaken({ stages }: Intent, events: readonly Progress[]): Step[] {
  return stages.flat().flatMap((group) => (failureOf(events, group) ? [] : group.steps));
}

/** Those of a group that was then undone count too: the disturbance happened. */
export function disruptionsMade({ stages }: Intent, events: readonly Progress[]): PlannedDisruption[] {
  const begun = new Set(events.flatMap((event) => (event.event === "acting" ? event.target : [])));
  for (const event of events) if (event.event === "spared") begun.delete(event.target);
  return stages.flat().flatMap((group) =>
    group.actions.flatMap(({ target, skipped, disruptions, modules }) => {
      const isMade = skipped ? !failureOf(events, group) : begun.has(target);
      return isMade ? disruptions.map((disruption) => ({ ...disruption, modules })) : [];
    }),
  );
}

export function statusesAfter({ stages }: Intent, events: readonly Progress[]): ModuleStatus[] {
  return stages.flat().flatMap((group) => {
    const failed = failureOf(events, group);
    const trouble = lastEvent(events, "closed", (event) => event.group === nameOfGroup(group))?.trouble;
    const debts = group.actions.filter(({ target }) =>
      lastEvent(events, "owed", (event) => event.target === target),
    );
    return group.modules.map(({ name, inputs }): ModuleStatus => {
      if (failed?.stale && !trouble) return { name, ...failed.failure, state: "Pending" };
      if (failed)
        return {
          name,
          ...failed.failure,
          message: trouble ? `${failed.failure.message}\n${trouble}` : failed.failure.message,
        };
      if (group.handover)
        return {
          name,
          state: "Pending",
          reason: GROUNDWORK,
          message: "the rest follows the packages and accounts",
        };
      const debt = debts.find(({ modules }) => modules.includes(name));
      if (debt)
        return {
          name,
          state: "Pending",
          reason: "RestartOwed",
          message: `${nameOfTarget(debt)} has yet to load its files`,
        };
      return inputs === undefined
        ? { name, state: "Ready", reason: "Released", message: "released" }
        : readyStatus(name);
    });
  });
}
