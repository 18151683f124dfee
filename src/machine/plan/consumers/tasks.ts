// A module's `commands` are consumers that nothing stops: when their inputs change, they run again.
import { hasType } from "#model/address.ts";
import type { Action } from "#model/intent.ts";
import { resourceOfSetting } from "#model/setting.ts";
import type { Step } from "#model/step.ts";
import type { PlanInput } from "../../primitives/input.ts";
import { firstModuleOf } from "./demands.ts";
import type { Reader } from "./readers.ts";

/**
 * A command that is no longer declared never runs, since its program may go with it. One whose module waits runs
 * as it was last applied.
 */
export function runnableTasks(
  readers: readonly Reader[],
  input: PlanInput,
  going: ReadonlySet<string>,
): Reader[] {
  return readers.flatMap((reader) => {
    const { type, modules } = reader.consumer;
    if (type !== "task" || modules.some((name) => going.has(name))) return reader;
    const consumer = input.ledger.consumers.get(reader.target)?.declared;
    return modules.length > 0 && consumer ? { ...reader, consumer } : [];
  });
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
    const holding = ledger.claims.get(id);
    if (holding?.record.primitive !== "setting" || steps.some((step) => step.id === id && step.operation))
      return [];
    const { setting, wrote } = holding.record;
    const operation = { type: "setting", setting, before: wrote, after: wrote, because } as const;
    const [resource, module] = [resourceOfSetting(setting), firstModuleOf(action)];
    return [{ id, resource, module, verdict: "update", heirs: holding.owners, operation }];
  });
}
