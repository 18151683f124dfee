import type { Host } from "./host/host.ts";
import { workableSpecs, type Stored } from "../secrets/index.ts";
import { InputError } from "../model/diagnostic.ts";
import type { GeneratedSpec } from "../model/generated.ts";
import type { Ledger } from "../model/ledger.ts";
import { FLEET_LABEL } from "../model/machine.ts";
import { declaredGenerated } from "../config/render/index.ts";
import { readableKept } from "./kept.ts";

/**
 * Marks generated values that are missing from the store although the machine may be using them, unless their rotation
 * is requested. A value is always stored before its module, so any that a kept module declares once existed.
 */
export function lossMarker(
  { files, hostname }: Host,
  ledger: Ledger,
  stored: Stored,
  rotated: string | undefined,
): (specs: GeneratedSpec[]) => GeneratedSpec[] {
  return (specs) => {
    const isMissing = ({ name }: GeneratedSpec): boolean => !stored.has(name) && name !== rotated;
    if (!specs.some(isMissing)) return specs;
    const kept = readableKept(files, ledger.documents);
    const documents = Array.from(kept.values(), ({ document }) => document);
    const made = madeFor(() => declaredGenerated(documents, { hostname }));
    // A module from a pool came with the pool's values, which were never stored here.
    const wasSent = (module: string): boolean =>
      kept.get(`Module/${module}`)?.document.labels[FLEET_LABEL] !== undefined;
    return specs.map((spec) =>
      isMissing(spec) && (made.has(spec.name) || wasSent(spec.module)) ? { ...spec, lost: true } : spec,
    );
  };
}

/** Invalid kept documents count as declaring nothing, so that they cannot block the corrected ones. */
function madeFor(declared: () => GeneratedSpec[]): Set<string> {
  try {
    return new Set(workableSpecs(declared(), new Map()).map(({ name }) => name));
  } catch (error) {
    if (error instanceof InputError) return new Set();
    throw error;
  }
}
