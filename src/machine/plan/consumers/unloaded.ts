// A value that is declared after someone has written it needs no write of ours, but its readers may never have loaded it.
import { distinctBy } from "#model/distinct.ts";
import { isOfFile, type PartRecord, type PathRecord } from "#model/ledger.ts";
import type { Step } from "#model/step.ts";
import { sameValue } from "#model/value.ts";
import type { PlanInput } from "../../primitives/input.ts";
import { coversPart, type ChangedInput } from "./changes.ts";
import type { Forecast } from "./forecast.ts";
import type { Reader } from "./readers.ts";
import { staleInputs } from "./stale.ts";
import { unshadowedInputs } from "./unshadowed.ts";

/** A step by which a module comes to own contents that someone else wrote. */
export type Adoption = Step & { record: PathRecord | PartRecord };

const OF_OTHERS: Step["verdict"][] = ["adopt", "keep", "found", "drift"];

/**
 * A module that has not changed adopts nothing, so that an upgrade of Lightfoot restarts nothing. It does take up
 * again a value that was overridden.
 */
export function adoptionsAmong(steps: readonly Step[], { ledger, inputs }: PlanInput): Adoption[] {
  return steps.filter((step): step is Adoption => {
    const { id, module, record, verdict } = step;
    if (!isOfFile(record) || !OF_OTHERS.includes(verdict)) return false;
    const held = ledger.claims.get(id)?.record;
    if (isOfFile(held) && held.shadow) return true;
    const isNew = !isOfFile(held) || !sameValue(held.wrote, record.wrote);
    return isNew && ledger.modules.get(module)?.applied !== inputs.get(module);
  });
}

/** The adopted inputs that the reader has not loaded. Those that our writes change are due anyway. */
export function unloadedInputs(
  forecast: Forecast,
  reader: Reader,
  changed: readonly ChangedInput[],
): ChangedInput[] {
  const { adopted, input: plan } = forecast;
  if (adopted.size === 0) return [];
  const stale = staleInputs(forecast, reader).flatMap(({ id, input, isCertain }): ChangedInput | [] => {
    const steps = input.places
      .flatMap((place) => adopted.get(place) ?? [])
      .filter(({ record }) => coversPart(input, record.primitive === "part" ? record.part : undefined));
    if (steps.length === 0) return [];
    // If a module takes up one part of a file that counts as a whole, it may be another part that was edited.
    const isThisValue = steps.some(
      (step) =>
        step.record.primitive === "path" || input.key !== undefined || plan.ledger.claims.has(step.id),
    );
    return {
      id,
      input,
      steps,
      reaction: input.reaction,
      unloaded: isCertain && isThisValue ? "known" : "likely",
    };
  });
  return distinctBy([...stale, ...unshadowedInputs(forecast, reader)], ({ id }) => id).filter(
    ({ id }) => !changed.some((each) => each.id === id),
  );
}
