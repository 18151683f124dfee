// A machine may hold the last copy of a generated value, so it gives none up without an approval.
import type { Document } from "#config/documents/index.ts";
import type { Stored } from "#secrets/index.ts";
import { textOf } from "#model/bytes.ts";
import { digestsOf, type GeneratedSpec, type Lineages } from "#model/generated.ts";
import { REVISION_MARKER } from "#model/machine.ts";

/** In the Secret that is kept with a revision. Its other keys are the numbers of the secret values. */
const LINEAGES_KEY = "lineages";

/** Every value of that Secret is redacted wherever it appears, so this one is wrapped: a bare `{}` is too common. */
export function lineagesEntry(lineages: Lineages | undefined): Record<string, string> {
  return lineages ? { [LINEAGES_KEY]: JSON.stringify({ lineages }) } : {};
}

/** What a revision's documents say of its secrets. */
interface Sent {
  /** Absent where an older Lightfoot rendered or kept it. */
  lineages?: Lineages;
  values: string[];
}

export interface HeldValues extends Sent {
  /** The values that were generated on the machine itself. */
  local: { module: string; name: string; digest: string }[];
}

export function heldValues(kept: readonly Document[], specs: GeneratedSpec[], stored: Stored): HeldValues {
  const local = specs.flatMap(({ module, name: secret }) => {
    const record = stored.get(secret);
    return Object.entries(record ? digestsOf(record) : {}).map(([name, digest]) => ({
      module,
      name,
      digest,
    }));
  });
  return { ...sentIn(kept), local };
}

/**
 * The names of the values that the offer would drop, or replace other than by a rotation. A rollback may drop
 * what it takes back, but it replaces nothing.
 */
export function valuesLost(
  held: HeldValues,
  offer: readonly Document[],
  { isRollback }: { isRollback: boolean },
): string[] {
  const { lineages, values } = sentIn(offer);
  const replaced = new Set(offer.flatMap(({ kind, name }) => (kind === "Module" ? name : [])));
  const known = [
    ...held.local.filter(({ module }) => replaced.has(module)),
    ...Object.entries((lineages && held.lineages) ?? {}).map(([name, { digest }]) => ({ name, digest })),
  ];
  const lost = known.filter(({ name, digest }) => {
    const offered = lineages?.[name];
    return offered ? offered.digest !== digest && !offered.replaces?.includes(digest) : !isRollback;
  });
  // Without lineages, any secret that disappears may be a generated one that a new value has replaced.
  const isUnsure = !held.lineages && held.values.some((value) => !values.includes(value));
  const suspects = Object.entries(isUnsure ? (lineages ?? {}) : {}).flatMap(([name, { replaces }]) =>
    replaces?.length === 0 ? name : [],
  );
  return [...new Set([...lost.map(({ name }) => name), ...suspects])].toSorted();
}

export function sentIn(documents: readonly Document[]): Sent {
  const data = markerIn(documents, "Secret");
  const lineages = data.get(LINEAGES_KEY);
  return {
    lineages: lineages === undefined ? undefined : (JSON.parse(lineages) as Sent).lineages,
    values: [...data].flatMap(([key, value]) => (key === LINEAGES_KEY ? [] : value)),
  };
}

/** Reads a marker document. The ConfigMap gives the revision's `id` and its `modules`. */
export function markerIn(documents: readonly Document[], of: "ConfigMap" | "Secret"): Map<string, string> {
  const marker = documents.find(({ kind, name }) => kind === of && name === REVISION_MARKER);
  return new Map(
    marker && "data" in marker ? Array.from(marker.data, ([key, bytes]) => [key, textOf(bytes)]) : [],
  );
}
