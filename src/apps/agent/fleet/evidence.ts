import type { Wishes } from "../../../machine/observe/index.ts";
import type { OverrideType } from "../../../model/machine.ts";
import { needsOverride, type Step } from "../../../model/step.ts";

const VERDICTS = { take: "found", force: "drift" } as const;

/**
 * Names what an override of this module would overwrite. The module's last intent is part of it, so the same drift
 * coming back after a force is not the drift that was forced.
 */
export function evidenceOf(
  type: OverrideType,
  module: string,
  steps: readonly Step[],
  { ledger, fingerprint }: Wishes,
): string {
  const seen = steps
    .filter((step) => step.module === module && step.verdict === VERDICTS[type])
    .map(({ id, operation }) => {
      if (operation?.type === "container") return [id, operation.step.before?.id, operation.fields];
      return [id, operation && "before" in operation ? operation.before : operation];
    });
  return fingerprint.value([type, module, ledger.modules.get(module)?.sequence, seen]).slice(0, 16);
}

/** By module: for each override that it waits for. */
export function evidenceIn(
  steps: readonly Step[],
  wishes: Wishes,
): Map<string, Partial<Record<OverrideType, string>>> {
  const evidence = new Map<string, Partial<Record<OverrideType, string>>>();
  for (const { module, verdict } of steps.filter(needsOverride)) {
    const [type, own] = [verdict === "found" ? "take" : "force", evidence.get(module) ?? {}] as const;
    own[type] ??= evidenceOf(type, module, steps, wishes);
    evidence.set(module, own);
  }
  return evidence;
}
