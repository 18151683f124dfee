import type { Target } from "#model/address.ts";
import type { Reaction } from "#model/consumer.ts";
import type { Action } from "#model/intent.ts";
import type { ClaimRecord } from "#model/ledger.ts";
import type { ContainerOperation, Operation, Staying, Step } from "#model/step.ts";
import { PlanDraft } from "./draft.ts";
import type { PlanInput } from "./input.ts";

/** What the planner asks of a primitive. Each is pure; what touches the machine is in the primitive's driver. */
export interface Primitive<Op extends Operation = Operation, Record extends ClaimRecord = ClaimRecord> {
  /** Compares its claims with the machine and the ledger, and adds steps to the draft. */
  judge?(draft: PlanDraft): void;
  /** Whether the step needs the running system, so that `--root` skips it. */
  needsSystem?(step: Step, input: PlanInput): boolean;
  /** What the operation asks of a service, a container or a command. */
  demand?(operation: Op, step: Step, input: PlanInput): (Demand & { target: Target }) | undefined;
  /** Names what it changes, for a sentence, without a value. The default is the resource's name. */
  describe?(operation: Op, step: Step): string;
  /** What an approval's ID covers, with private values passed through `hide`. The default is the whole operation. */
  identify?(operation: Op, hide: (value: unknown) => unknown): unknown[];
  /** Whether the step's id holds a declared value, which may be a secret. */
  hasValueInId?(operation: Op): boolean;
  /** For the history: what an override overwrites. `isPart` if that is only a key or a field of the resource. */
  overwritten?(operation: Op, step: Step): { isPart?: boolean; hadFile?: boolean; was?: string };
  /** What stays on the machine although the step gives up the claim, which the plan must say. */
  staying(record: Record, step: Step, draft: PlanDraft): Staying | undefined;
}

/** What one module needs done to one consumer. */
export interface Demand {
  verb: Action["verb"];
  reaction: Reaction;
  because: string;
  container?: ContainerOperation;
  /** Why it needs an approval, as a disruption has it. */
  risk?: string;
}

export const WAS_FIRST = "it was there first";
