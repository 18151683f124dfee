// What the undo of a group is derived from, and the parts of that which the primitives share.
import type { Disk } from "#model/disk.ts";
import type { Action, Progress } from "#model/intent.ts";
import type { Ledger } from "#model/ledger.ts";
import type { Operation, Step } from "#model/step.ts";

export interface History {
  events: readonly Progress[];
  /** As it was when the intent opened. */
  ledger: Ledger;
  disk: Disk;
  /** Whether the machine has booted since the plan. */
  hasBooted: boolean;
}

/** An action as the executor takes it: from the plan, or derived from one for an undo. */
export interface Job extends Action {
  /** The instance that ran when we planned has loaded nothing since, so it needs no job. */
  isUntouched?: boolean;
}

/** The steps for which `invert` gives an operation, with that operation in place of their own. */
export function invertSteps(
  steps: readonly Step[],
  invert: (operation: Operation) => Operation | undefined,
): Step[] {
  return steps.flatMap((step) => {
    const operation = step.operation && invert(step.operation);
    return operation ? { ...step, operation } : [];
  });
}
