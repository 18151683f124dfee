import { altersMachine, needsOverride } from "#model/step.ts";
import { PlanDraft } from "../primitives/draft.ts";
import { PRIMITIVES } from "../primitives/index.ts";
import type { PlanInput } from "../primitives/input.ts";
import { settleChecks } from "../primitives/setting/commands.ts";
import { markSkippedSteps } from "./skipped.ts";

export function judgeClaims(input: PlanInput): PlanDraft {
  const draft = new PlanDraft(input);
  for (const primitive of Object.values(PRIMITIVES)) primitive.judge?.(draft);
  settleChecks(draft);
  shareOverrides(draft);
  markSkippedSteps(draft);
  return draft;
}

/** If one owner may overwrite a shared resource, its other owners need no override of their own. */
function shareOverrides({ steps }: PlanDraft): void {
  const overridden = new Map(steps.filter(({ override }) => override).map((step) => [step.id, step]));
  for (const step of overridden.size === 0 ? [] : steps.filter(needsOverride)) {
    const other = overridden.get(step.id);
    if (other === undefined) continue;
    step.override = other.override;
    step.with = [...(step.with ?? []), other.module];
  }
}

/** Marks each step that gives up a claim but leaves the thing on the machine, since a plan must say so. */
export function markStaying(draft: PlanDraft): void {
  const { ledger, decisions } = draft.input;
  for (const step of draft.steps) {
    const isPassedOn = step.record ?? step.heirs ?? step.with;
    if (isPassedOn || altersMachine(step) || decisions.keep.includes(step.module)) continue;
    const record = ledger.claims.get(step.id)?.record;
    const staying = record && PRIMITIVES[record.primitive].staying(record, step, draft);
    if (staying) step.staying = staying;
  }
}
