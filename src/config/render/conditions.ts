// What a `when` takes for true. To Liquid that is all but false and nil, also "no" and an empty list.
import { loadLibrary } from "#model/library.ts";
import { once } from "#model/once.ts";
import { expandingOperators, logicalOperators } from "../documents/comparison.ts";
import { liquid } from "../documents/liquid.ts";
import { TemplateFailure } from "../documents/template-failure.ts";
import { flagOf } from "../kinds/fields.ts";

/** Refuses the values that are true in Liquid and false in most languages, since either guess could release things. */
export function truthOf(given: unknown): boolean {
  const value: unknown = loadLibrary("liquidjs").toValue(given);
  if (value === null || value === undefined) return false;
  if (value === 0 || value === "" || (typeof value === "object" && Object.keys(value).length === 0))
    throw new TemplateFailure(
      "gives a value that is zero or empty, and so neither true nor false. Compare it: VALUE != empty, or VALUE > 0",
    );
  return flagOf(value) ?? true;
}

export const expandingOptions = once(() => ({ ...liquid().options, operators: expandingOperators() }));

export const conditionOptions = once(() => ({
  ...liquid().options,
  operators: { ...expandingOperators(), ...logicalOperators(truthOf) },
}));
