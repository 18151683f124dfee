// Some actions depend on what the commands before them write. The journal tells which of those are taken.
import { progressOn, type Action, type Group, type Intent, type Progress } from "./intent.ts";

/** What those of the commands that come before the services have written, leaving out their runs in an undo. */
export function earlyWrites(
  actions: readonly Action[],
  events: readonly Progress[],
): (Progress & { event: "wrote" })[] {
  return events.flatMap((event, index) => {
    if (event.event !== "wrote") return [];
    const { target } = event;
    const task = actions.find((action) => action.target === target)?.consumer.task;
    const isEarly = task !== undefined && (task.after === undefined || task.isRelease);
    return isEarly && !progressOn(events.slice(0, index), target, { undoing: true }).begun ? event : [];
  });
}

/** The group with the actions that its commands have called for so far. */
export function decidedGroup(group: Group, events: readonly Progress[]): Group {
  if (!group.actions.some(({ instead }) => instead)) return group;
  const written = new Set(earlyWrites(group.actions, events).flatMap(({ paths }) => paths));
  const isCalledFor = ({ ifWritten = [] }: Action): boolean => ifWritten.some((path) => written.has(path));
  return { ...group, actions: group.actions.map((action) => action.instead?.find(isCalledFor) ?? action) };
}

export function decidedIntent(intent: Intent, events: readonly Progress[]): Intent {
  const stages = intent.stages.map((groups) => groups.map((group) => decidedGroup(group, events)));
  return { ...intent, stages };
}

/** The action, and those that may take its place. */
export function possibleActions(action: Action): Action[] {
  return [action, ...(action.instead ?? [])];
}
