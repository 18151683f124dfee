// An intent that is still open, as a preview must show it.
import { levelOf } from "#model/disruption.ts";
import { distinctBy } from "#model/distinct.ts";
import { failureOf, modulesOfGroup, nameOfGroup, type Group } from "#model/intent.ts";
import type { Ledger } from "#model/ledger.ts";
import type { Observation } from "./primitives/input.ts";
import type { Outcome } from "#model/outcome.ts";
import type { ModuleStatus } from "#model/plan.ts";
import { altersMachine } from "#model/step.ts";
import { diskAfter, diskUndone } from "./primitives/disk/after.ts";
import type { OpenIntent } from "./store/intent.ts";

export function unfinishedGroups({ intent, events }: OpenIntent): Group[] {
  const closed = new Set(events.flatMap((event) => (event.event === "closed" ? event.group : [])));
  return intent.stages.flat().filter((group) => !closed.has(nameOfGroup(group)));
}

/** The machine once the intent has been finished, or undone where it has failed. */
export function onceFinished(seen: Observation, ledger: Ledger, open: OpenIntent): Observation {
  const groups = unfinishedGroups(open);
  const failed = groups.filter((group) => failureOf(open.events, group));
  const taken = groups.filter((group) => !failureOf(open.events, group)).flatMap(({ steps }) => steps);
  return { ...seen, disk: diskAfter(diskUndone(seen.disk, failed, open.events), ledger.shared, taken) };
}

/** Adds what the intent has yet to do. */
export function withInterrupted(outcome: Outcome, open: OpenIntent): Outcome {
  const groups = unfinishedGroups(open);
  const message = `"${open.intent.occasion.command}" is running, or was interrupted; the next apply finishes it first`;
  const interrupted = groups
    .flatMap(modulesOfGroup)
    .map((name): ModuleStatus => ({ name, state: "Pending", reason: "Interrupted", message }));
  const acted = new Set(open.events.flatMap((event) => (event.event === "acted" ? event.target : [])));
  const going = groups.filter((group) => !failureOf(open.events, group));
  const owed = going.flatMap(({ actions }) =>
    actions.flatMap(({ target, disruptions, modules }) =>
      acted.has(target) ? [] : disruptions.map((each) => ({ ...each, modules })),
    ),
  );
  const disruptions = [...owed, ...outcome.disruptions];
  return {
    ...outcome,
    modules: distinctBy([...outcome.modules, ...interrupted], ({ name }) => name),
    steps: [...going.flatMap(({ steps }) => steps.filter(altersMachine)), ...outcome.steps],
    disruptions,
    level: levelOf(disruptions),
  };
}
