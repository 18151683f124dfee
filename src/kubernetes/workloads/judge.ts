import type { Interest } from "./interest.ts";
import {
  ABSENT,
  fingerprintIn,
  type References,
  referencesTo,
  type Snapshots,
  snapshotsOf,
  type Sources,
  spellReferences,
  splitReference,
  withNewlyNamed,
} from "./record.ts";
import { ANNOTATIONS, type SourceId, type Workload } from "./workload.ts";

export interface Judgement {
  /** The references that are recorded, still followed, and no longer the same. Sorted. */
  changed: string[];
  /** What new Pods would need and not find. */
  missing: string[];
  /** What to record with a roll. */
  rolled: References;
  /** What to record without one: new references are added, and no change is forgotten. */
  unrolled: References;
  /** The snapshots that go with each of those. */
  snapshots: { rolled: Snapshots; unrolled: Snapshots };
  warnings: string[];
}

/** A reference that is in neither `references` nor `snapshots` is new, and does not count as a change. */
export function judge(
  workload: Workload,
  interest: Interest,
  sources: Sources,
  references: References,
  snapshots: Snapshots = {},
): Judgement {
  const started = { ...snapshotsOf(workload, interest, sources, references), ...snapshots };
  const recorded = withNewlyNamed(workload, interest, sources, references, started);
  const now = currentReferences(interest, sources, recorded);
  const changed = [...new Set([...recorded.keys(), ...now.keys()])].toSorted().filter((reference) => {
    const [before, after] = [fingerprintIn(recorded, reference), fingerprintIn(now, reference)];
    return before !== undefined && after !== undefined && before !== after;
  });
  const missing = missingFor(workload, sources, changed);
  const unsettled = new Set(changed.map((reference) => splitReference(reference)[0]));
  const unrolled = new Map(
    [...recorded].filter(([reference]) => unsettled.has(splitReference(reference)[0])),
  );
  for (const [reference, fingerprint] of now) {
    const [id] = splitReference(reference);
    const isKnown = fingerprintIn(recorded, reference) !== undefined;
    // No Pod has started without it, so its arrival will be no change.
    const isAwaited = fingerprint === ABSENT && (missing.includes(reference) || missing.includes(id));
    if (isKnown ? !unsettled.has(id) : !isAwaited) unrolled.set(reference, fingerprint);
  }
  const stillNamed = Object.entries(started).filter(
    ([id]) => interest.followed.get(id as SourceId)?.narrowedTo.length,
  );
  return {
    changed,
    missing,
    rolled: now,
    unrolled,
    snapshots: {
      rolled: snapshotsOf(workload, interest, sources),
      unrolled: Object.fromEntries(stillNamed),
    },
    warnings: unknownKeys(interest, sources),
  };
}

function currentReferences({ followed }: Interest, sources: Sources, recorded: References): References {
  const entries = [...followed].flatMap(([id, own]) =>
    own.isOnlyWhilePresent && !sources.has(id)
      ? [...recorded].filter(([reference]) => splitReference(reference)[0] === id)
      : referencesTo(id, own, sources.get(id)),
  );
  return new Map(entries);
}

function missingFor({ uses }: Workload, sources: Sources, changed: string[]): string[] {
  return [...uses].flatMap(([id, { isRequired, requiredKeys, subPathKeys }]) => {
    const source = sources.get(id);
    if (!source) return isRequired ? [id] : [];
    const hadFile = [...subPathKeys].filter((key) => changed.includes(`${id}/${key}`));
    return [...new Set([...requiredKeys, ...hadFile])]
      .filter((key) => !source.has(key))
      .map((key) => `${id}/${key}`);
  });
}

/** A typo in a key's name would otherwise silently keep the workload from ever rolling. */
function unknownKeys({ followed }: Interest, sources: Sources): string[] {
  const unknown = [...followed].flatMap(([id, { narrowedTo }]) =>
    narrowedTo.filter((key) => sources.get(id)?.has(key) === false).map((key) => `${id}/${key}`),
  );
  return unknown.length > 0
    ? [`${ANNOTATIONS.keys} names ${spellReferences(unknown)}, and there is no such key.`]
    : [];
}
