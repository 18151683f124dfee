// A module's `commands` are consumers that nothing stops: when their inputs change, they run again.
import { hasType } from "#model/address.ts";
import { isNamed } from "#model/consumer.ts";
import { Failure } from "#model/diagnostic.ts";
import type { Action } from "#model/intent.ts";
import { resourceOfSetting, type SettingOperation } from "#model/setting.ts";
import type { Step } from "#model/step.ts";
import type { PlanInput } from "../../primitives/input.ts";
import { asRelease, needsSystem } from "../../primitives/setting/commands.ts";
import { pathsReadBy } from "./command-writes.ts";
import type { Demanded } from "./declared-writes.ts";
import { firstModuleOf } from "./demands.ts";
import type { Forecast } from "./forecast.ts";
import type { Reader } from "./readers.ts";

/**
 * A command that is no longer declared runs only its `onRelease`, since its program may go with it. One whose module
 * waits runs as it was last applied.
 */
export function runnableTasks({ readers, input, steps }: Forecast, going: ReadonlySet<string>): Reader[] {
  return readers.flatMap((reader) => {
    const { task, modules } = reader.consumer;
    if (!task) return reader;
    const step = steps.find(({ id }) => id === reader.target);
    if (step?.skipped || needsSystem(input, task)) return [];
    if (modules.some((name) => going.has(name))) return reader;
    const former = modules.length > 0 ? input.ledger.consumers.get(reader.target)?.declared : undefined;
    const consumer = step?.verdict === "giveBack" ? asRelease(reader.consumer) : former;
    return consumer ? { ...reader, consumer } : [];
  });
}

/** Nobody knows what a check looks at, so one that passes now is asked again once its module has made its changes. */
export function recheckCommands({ input, steps }: Forecast, demanded: readonly Demanded[]): void {
  const changing = new Set(steps.flatMap(({ module, skipped }) => (skipped ? [] : module)));
  for (const each of demanded) {
    const { task, name, modules } = each.reader.consumer;
    const answer = task?.check && input.observation.checks?.get(name);
    const module = modules.find((own) => changing.has(own));
    if (!answer || answer instanceof Failure || !answer.passes || module === undefined) continue;
    if (each.demands[0]?.verb === "restart") continue;
    each.demands = [{ module, verb: "restart", reaction: "restart", because: "its module changed" }];
    each.isRecheck = true;
  }
}

/** For a command with `after`: the running services of its module, and the one that it names, with what they read. */
export function awaitedBy(forecast: Forecast, { consumer: { task, modules } }: Reader): Action["awaits"] {
  const after = task?.isRelease ? undefined : task?.after;
  if (after === undefined) return undefined;
  return forecast.readers
    .filter(({ consumer, knownInstance }) => !consumer.task && knownInstance !== undefined)
    .filter(
      ({ consumer }) => isNamed(consumer, after) || consumer.modules.some((name) => modules.includes(name)),
    )
    .map((reader) => ({ target: reader.target, paths: pathsReadBy(forecast, reader) }));
}

/** Steps that only report the commands which run again because their inputs changed. They change no claim. */
export function rerunSteps(
  actions: readonly Action[],
  steps: readonly Step[],
  { ledger }: PlanInput,
): Step[] {
  return actions.flatMap((action): Step[] => {
    const { verb, target: id, because } = action;
    if (!hasType(id, "command") || verb !== "restart") return [];
    const own = steps.find((step) => step.id === id);
    const holding = ledger.claims.get(id) ?? { record: own?.record, owners: action.consumer.modules };
    if (holding.record?.primitive !== "setting" || own?.operation) return [];
    const { setting, wrote } = holding.record;
    const check = action.consumer.task?.check && "undecided";
    const operation: SettingOperation = {
      type: "setting",
      setting,
      before: wrote,
      after: wrote,
      because,
      check,
    };
    if (action.ifWritten) operation.ifWritten = true;
    const [resource, module] = [resourceOfSetting(setting), firstModuleOf(action)];
    return [{ id, resource, module, verdict: "update", heirs: holding.owners, operation }];
  });
}
