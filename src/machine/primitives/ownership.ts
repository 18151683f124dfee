import type { LoweredModule } from "#model/claim.ts";
import type { Times } from "#model/disk.ts";
import type { Holding } from "#model/ledger.ts";
import type { Decisions } from "#model/plan.ts";
import type { Step, Verdict } from "#model/step.ts";

/** This many reverts within this many minutes mean that another program is rewriting the resource. */
export const CONTESTED_REVERTS = 5;
export const CONTESTED_MINUTES = 10;

/** All that the ownership table asks of a resource, whatever its primitive. */
export interface Facts {
  ours: boolean;
  exists: boolean;
  asDeclared: boolean;
  asWeLeft: boolean;
}

export function verdictOf({ ours, exists, asDeclared, asWeLeft }: Facts): Verdict {
  if (asDeclared) return ours ? "keep" : "adopt";
  if (ours) return asWeLeft ? "update" : "drift";
  return exists ? "found" : "create";
}

export function overrideOfFound(module: LoweredModule, decisions: Decisions): Step["override"] {
  return module.onFound === "take" || decisions.take.includes(module.name) ? "take" : undefined;
}

/** `driftedAt` is undefined if the time of the drift is unknown. The force file does not cover such drift. */
export function overrideOfDrift(
  module: LoweredModule,
  { force, forceBefore }: Decisions,
  holding: Holding | undefined,
  driftedAt: Times | undefined,
): Step["override"] {
  if (force.includes(module.name)) return "force";
  // An editor can put a modification time back, but not a change time.
  if (forceBefore && driftedAt) {
    const older =
      driftedAt.modifiedMs <= forceBefore.modifiedMs && driftedAt.changedMs <= forceBefore.changedMs;
    if (older) return "force";
  }
  return module.onDrift === "revert" && !isContested(holding) ? "revert" : undefined;
}

/** A resource stays contested until a force clears the count. */
export function isContested(holding: Holding | undefined): boolean {
  const first = holding?.reverts?.at(-CONTESTED_REVERTS);
  const last = holding?.reverts?.at(-1);
  return first !== undefined && last !== undefined && last - first <= CONTESTED_MINUTES * 60_000;
}
