// Under `--root` there is no running system. This file alone decides what a plan then shows as skipped.
import type { Consumer } from "#model/consumer.ts";
import type { Disruption } from "#model/disruption.ts";
import type { Action } from "#model/intent.ts";
import { PlanDraft } from "../primitives/draft.ts";
import { PRIMITIVES } from "../primitives/index.ts";
import type { Observation } from "../primitives/input.ts";

export function markSkippedSteps({ input, steps }: PlanDraft): void {
  for (const step of input.observation.live ? [] : steps) {
    const primitive = step.record?.primitive ?? step.operation?.type;
    if (primitive && PRIMITIVES[primitive].needsSystem?.(step, input)) step.skipped = true;
  }
}

/** A module's own commands still run, but nothing is done to a unit, a container or the machine. */
export function isSkipped({ live }: Observation, { type }: Consumer, verb?: Action["verb"]): boolean {
  return live === undefined && (type === "unit" || type === "container" || verb === "reboot");
}

export function asSkipped(disruption: Disruption): Disruption {
  return { ...disruption, skipped: true };
}
