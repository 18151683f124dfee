import type { Host } from "./host/host.ts";
import { workableSpecs, type Stored } from "../secrets/index.ts";
import { InputError } from "../model/diagnostic.ts";
import type { GeneratedSpec } from "../model/generated.ts";
import type { Ledger } from "../model/ledger.ts";
import { FLEET_LABEL } from "../model/machine.ts";
import { declaredGenerated } from "../config/render/index.ts";
import { readableKept } from "./kept.ts";

/**
 * Marks the values that are not stored although the machine may be using them, unless their rotation is asked for.
 * A value is stored before its module is kept, so one that a kept module declares was once made.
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

/** Kept documents that are refused tell nothing, and must not stand in the way of mended ones. */
function madeFor(declared: () => GeneratedSpec[]): Set<string> {
  try {
    return new Set(workableSpecs(declared(), new Map()).map(({ name }) => name));
  } catch (error) {
    if (error instanceof InputError) return new Set();
    throw error;
  }
}
