// A workload that names its keys still takes the whole object. A snapshot is all that its Pods took, so that a key
// which is named later can be judged.
import { publicDigest } from "../../model/fingerprint.ts";
import { groupBy } from "../../model/group-by.ts";
import { sameValue } from "../../model/value.ts";
import type { Interest } from "./interest.ts";
import {
  ABSENT,
  digestOfAll,
  fingerprintIn,
  MAX_KEYS_LISTED,
  OTHER_KEYS,
  type References,
  type Source,
  type Sources,
  splitReference,
} from "./references.ts";
import type { SourceId } from "./uses.ts";
import type { Workload } from "./workload.ts";

/** A fingerprint for each key. So as to fit an annotation, a large object has one for each group of keys. */
export type Snapshot = { keys: Record<string, string> } | { groups: Record<string, string> };

export type Snapshots = Partial<Record<SourceId, Snapshot>>;

/** A key whose group has changed counts as changed itself. So many groups make that rare. */
const GROUPS = 1024;
const GROUP_DIGITS = 8;
/** Equals no fingerprint. */
const ANOTHER_VALUE = "?";
const EMPTY: Source = new Map();

/**
 * Of each object whose keys are named. With `recorded`, what that tells of the Pods comes before the present values.
 * No Pod has started without a required object, so there is none of one that is missing.
 */
export function snapshotsOf(
  { uses }: Workload,
  { followed }: Interest,
  sources: Sources,
  recorded: References = new Map(),
): Snapshots {
  const entries = [...followed].flatMap(([id, { narrowedTo }]): [SourceId, Snapshot][] => {
    const isTaken =
      sources.has(id) || uses.get(id)?.isRequired === false || recorded.has(`${id}/${OTHER_KEYS}`);
    return narrowedTo.length > 0 && isTaken
      ? [[id, startedWith(id, sources.get(id) ?? EMPTY, recorded)]]
      : [];
  });
  return Object.fromEntries(entries);
}

function startedWith(id: SourceId, source: Source, recorded: References): Snapshot {
  const all = recorded.get(`${id}/${OTHER_KEYS}`) ?? ABSENT;
  // A large object has changed, and nothing tells in which key. A snapshot with no groups says so.
  if (all !== ABSENT && all !== digestOfAll(source)) return { groups: {} };
  const listed = [...recorded.keys()].map(splitReference).flatMap(([own, key]) => (own === id ? key! : []));
  const pairs = [...new Set([...source.keys(), ...listed])]
    .map((key): [string, string] => [key, fingerprintIn(recorded, `${id}/${key}`) ?? source.get(key)!])
    .filter(([key, fingerprint]) => key !== OTHER_KEYS && fingerprint !== ABSENT);
  return pairs.length > MAX_KEYS_LISTED ? { groups: groupsOf(pairs) } : { keys: Object.fromEntries(pairs) };
}

/** Adds to `recorded` what the Pods have of the keys that the annotation has since let in. */
export function withNewlyNamed(
  { uses }: Workload,
  { followed }: Interest,
  sources: Sources,
  recorded: References,
  snapshots: Snapshots,
): References {
  const recalled = [...followed].flatMap(([id, { isWhole, narrowedTo }]) => {
    const snapshot = snapshots[id];
    if (snapshot === undefined) return [];
    const source = sources.get(id) ?? EMPTY;
    // A key that the Pod has begun to name itself came with a deploy, whose Pods have it.
    const named = narrowedTo.filter((key) => !recorded.has(`${id}/${key}`) && !uses.get(id)?.keys.has(key));
    const pairs = isWhole ? allIn(snapshot, source) : namedIn(snapshot, source, named);
    return pairs.map(([key, fingerprint]): [string, string] => [`${id}/${key}`, fingerprint]);
  });
  return new Map([...recalled, ...recorded]);
}

function namedIn(snapshot: Snapshot, source: Source, keys: string[]): [string, string][] {
  if (keys.length === 0) return [];
  if ("keys" in snapshot) {
    const before = new Map(Object.entries(snapshot.keys));
    return keys.map((key) => [key, before.get(key) ?? ABSENT]);
  }
  const now = groupsOf([...source]);
  const isKnown = Object.keys(snapshot.groups).length > 0;
  const isSame = (group: string): boolean => isKnown && snapshot.groups[group] === now[group];
  return keys.map((key) => [key, isSame(groupOf(key)) ? (source.get(key) ?? ABSENT) : ANOTHER_VALUE]);
}

function allIn(snapshot: Snapshot, source: Source): [string, string][] {
  if ("keys" in snapshot) return [...Object.entries(snapshot.keys), [OTHER_KEYS, ABSENT]];
  return sameValue(snapshot.groups, groupsOf([...source])) ? [] : [[OTHER_KEYS, ANOTHER_VALUE]];
}

function groupsOf(pairs: [key: string, fingerprint: string][]): Record<string, string> {
  const groups = Array.from(
    groupBy(pairs, ([key]) => groupOf(key)),
    ([group, own]): [string, string] => [group, digestOfAll(new Map(own)).slice(0, GROUP_DIGITS)],
  );
  return Object.fromEntries(groups);
}

function groupOf(key: string): string {
  return String(Number.parseInt(publicDigest(key).slice(0, 4), 16) % GROUPS);
}
