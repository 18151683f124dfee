import { hasType } from "#model/address.ts";
import { isBlind } from "#model/consumer.ts";
import { failureOf, progressOn, type Action, type Group } from "#model/intent.ts";
import { satisfies } from "#model/node.ts";
import { nameOf } from "#model/paths.ts";
import { altersMachine, operationsOf, type Step } from "#model/step.ts";
import type { History, Job } from "../inverse.ts";
import { repairsMount } from "../path/mounted-paths.ts";
import { isSocket } from "./units/blast.ts";
import { concernsSystemd } from "./units/files.ts";

/** The job that makes the action's consumer run as it did before. It is never harsher than the one that was planned. */
export function invertAction(action: Action, group: Group, history: History): Job {
  const { target, consumer, verb } = action;
  const { events, ledger } = history;
  const { begun } = progressOn(events, target, { undoing: false });
  if (hasOnlyPaidDebt(action, group, history))
    return { ...action, verb: "watch", reaction: "none", ifStarted: undefined };
  const inverse = inverseVerb(action, group, history);
  // It stops by the commands that it was started with, and starts by those that it had before.
  const former = inverse === "stop" ? undefined : ledger.consumers.get(target)?.declared;
  const commands =
    former?.type === "commands" ? { ...consumer.commands, ...former.commands } : consumer.commands;
  // A reload keeps the instance, and so does any job on a service with commands. A socket takes its new
  // files at the daemon-reload, which closes its old ports until it is restarted.
  const hasLoadedInPlace =
    (begun && (verb === "reload" || consumer.type === "commands")) ||
    (verb === "restart" && isSocket(target) && !action.program);
  return {
    ...action,
    verb: inverse,
    // The checks are those of the configuration that is being taken back.
    consumer: { ...consumer, commands, health: [], ports: undefined },
    because: verb === "start" || verb === "watch" ? action.because : "an undo did not reach it",
    reaction: verb === "reboot" && inverse === "watch" ? "restart" : action.reaction,
    ifStarted: undefined,
    isUntouched: !hasLoadedInPlace && !(begun && group.steps.some((step) => repairsMount(step, action))),
  };
}

/** It is up but unhealthy, and there is no write to take back, so a second restart would only load the same files. */
function hasOnlyPaidDebt({ target, verb }: Action, group: Group, { events }: History): boolean {
  const isUnrun = ({ id }: Step): boolean =>
    hasType(id, "command") && !progressOn(events, id, { undoing: false }).begun;
  return (
    (verb === "restart" || verb === "reload") &&
    !group.steps.some((step) => altersMachine(step) && !isUnrun(step)) &&
    failureOf(events, group)?.failure.reason === "HealthFailed" &&
    progressOn(events, target, { undoing: false }).done
  );
}

/** The start of a service that an earlier undo left down, and that reads nothing of ours, is never taken back. */
export function isRepair({ target, guards }: Action, { steps }: Group): boolean {
  return (
    guards.length === 0 && steps.some(({ resource, down, record }) => resource === target && down && !record)
  );
}

function inverseVerb(action: Action, group: Group, history: History): Action["verb"] {
  const { target, consumer, verb, instance } = action;
  const { begun } = progressOn(history.events, target, { undoing: false });
  switch (verb) {
    case "start":
    case "watch": {
      // Once the undo has removed the unit's file, only the journal shows that it was ours to stop.
      const wasStopped = progressOn(history.events, target, { undoing: true }).done;
      const isOurs = begun || wasStopped || isStartedByOurFiles(action, group, history);
      return isOurs && (consumer.type !== "commands" || consumer.commands?.stop) ? "stop" : "watch";
    }
    case "stop":
      return begun && (instance !== undefined || isBlind(consumer)) ? "start" : "watch";
    // A boot has loaded the writes whether or not we asked for it.
    case "reboot":
      return history.hasBooted ? "reboot" : "watch";
    case "reload":
    case "restart":
    case "replace":
      return verb;
  }
}

/** Whether a unit that was down can only be up through the group's writes: its new file, or its enabling and a boot. */
function isStartedByOurFiles({ consumer, instance }: Action, group: Group, history: History): boolean {
  if (consumer.type !== "unit" || instance !== undefined) return false;
  return operationsOf(group.steps, "path").some(
    ({ path, before, after }) =>
      before.type === "absent" &&
      concernsSystemd(path) &&
      nameOf(path) === consumer.name &&
      (after.type === "file" || history.hasBooted) &&
      satisfies(history.disk.node(path), after),
  );
}
