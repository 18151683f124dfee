import type { Bytes } from "#model/bytes.ts";
import { publicDigest, type Fingerprinter } from "#model/fingerprint.ts";
import { groupBy } from "#model/group-by.ts";
import { canonicalJson, sameValue } from "#model/value.ts";
import type { Followed, Interest } from "./interest.ts";
import type { SourceId, Workload } from "./workload.ts";

/** The fingerprint of each key of a Secret or ConfigMap. */
export type SourceKeys = ReadonlyMap<string, string>;

/** An object that does not exist is not among them. */
export type Sources = ReadonlyMap<SourceId, SourceKeys>;

/** A fingerprint for each `secret/NAME/KEY`. `secret/NAME/*` stands for the keys that are not listed. */
export type References = ReadonlyMap<string, string>;

export const OTHER_KEYS = "*";
export const ABSENT = "-";

const DIGITS = 16;
/** An object's annotations may take 256 KiB in all, so the keys of a larger object share one fingerprint. */
export const MAX_KEYS_LISTED = 100;

/** The place is part of each fingerprint, so nobody can test a guess by putting it into a Secret of their own. */
export function sourceOf(
  namespace: string,
  id: SourceId,
  data: ReadonlyMap<string, Bytes>,
  fingerprints: Fingerprinter,
): SourceKeys {
  const of = (key: string, value: Bytes): string =>
    fingerprints.value([namespace, id, key, fingerprints.bytes(value)]).slice(0, DIGITS);
  return new Map(Array.from(data, ([key, value]) => [key, of(key, value)]));
}

export function referencesTo(
  id: SourceId,
  { keys, isWhole }: Followed,
  source: SourceKeys = new Map(),
): [string, string][] {
  const entry = (key: string): [string, string] => [`${id}/${key}`, source.get(key) ?? ABSENT];
  if (!isWhole) return keys.map(entry);
  if (source.size <= MAX_KEYS_LISTED) return [...keys, ...source.keys(), OTHER_KEYS].map(entry);
  return [...keys.map(entry), [`${id}/${OTHER_KEYS}`, digestOfAll(source)]];
}

export function digestOfAll(source: SourceKeys): string {
  return publicDigest(Object.fromEntries(source)).slice(0, DIGITS);
}

/** A reference is `secret/NAME/KEY`, or `secret/NAME` for the object itself. */
export function splitReference(reference: string): [id: SourceId, key: string | undefined] {
  const [kind, name, key] = reference.split("/");
  return [`${kind}/${name}` as SourceId, key];
}

/** Undefined where these references say nothing of it. */
export function fingerprintIn(references: References, reference: string): string | undefined {
  const hasNoOthers = references.get(`${splitReference(reference)[0]}/${OTHER_KEYS}`) === ABSENT;
  return references.get(reference) ?? (hasNoOthers ? ABSENT : undefined);
}

/** For people: `secret/shared (A, B) and configmap/app (x)`. */
export function spellReferences(references: readonly string[]): string {
  const bySource = groupBy(references.map(splitReference), ([id]) => id);
  const parts = Array.from(bySource, ([id, own]) => {
    const keys = own.flatMap(([, key]) =>
      key === OTHER_KEYS ? `some of its ${MAX_KEYS_LISTED} or more keys` : (key ?? []),
    );
    return keys.length > 0 ? `${id} (${keys.join(", ")})` : id;
  });
  return parts.join(" and ");
}

/** Covers the formula of the fingerprints too. */
const VERSION = 1;

/** What a workload's Pods were last started with. It is kept in an annotation. */
export interface WorkloadRecord {
  references: References;
  /** Where one is missing, the Pods are taken to have the present values. */
  snapshots?: Snapshots;
  lastRoll?: {
    /** In milliseconds since 1970. */
    at: number;
    /** It counts toward the limit on rolls at once. */
    takesSlot: boolean;
  };
}

/** The seal differs under another key, and for a copy of the workload. Its record then says nothing of its Pods. */
export function sealFor({ metadata }: Workload, fingerprints: Fingerprinter): string {
  return fingerprints.value(["workload", metadata.uid]).slice(0, 8);
}

export function recordText({ references, snapshots = {}, lastRoll }: WorkloadRecord, seal: string): string {
  return canonicalJson({
    version: VERSION,
    seal,
    lastRoll,
    references: Object.fromEntries(references),
    snapshots: Object.keys(snapshots).length > 0 ? snapshots : undefined,
  });
}

/** A record that cannot be compared counts as missing: the workload is recorded afresh, and does not roll. */
export function parseRecord(text: string | undefined, seal: string): WorkloadRecord | undefined {
  try {
    const written = JSON.parse(text ?? "") as Omit<WorkloadRecord, "references"> & {
      version: unknown;
      seal: unknown;
      references: Record<string, string>;
    };
    if (written.version !== VERSION || written.seal !== seal) return undefined;
    const lastRoll = typeof written.lastRoll?.at === "number" ? written.lastRoll : undefined;
    const snapshots = Object.entries(written.snapshots ?? {}).filter(
      ([, own]) => own && ("keys" in own ? own.keys : own.groups),
    );
    return {
      references: new Map(Object.entries(written.references)),
      snapshots: Object.fromEntries(snapshots),
      lastRoll,
    };
  } catch {
    return undefined;
  }
}

/**
 * A workload that names its keys still takes the whole object. A snapshot records all that its Pods took, so that a key
 * which is named later can be judged. To fit an annotation, a large object has one fingerprint for each group.
 */
export type Snapshot = { keys: Record<string, string> } | { groups: Record<string, string> };

export type Snapshots = Partial<Record<SourceId, Snapshot>>;

/** A key counts as changed when its group has. With this many groups, that is rarely wrong. */
const GROUPS = 1024;
const GROUP_DIGITS = 8;
/** Equals no fingerprint. */
const ANOTHER_VALUE = "?";
const EMPTY: SourceKeys = new Map();

/**
 * Takes a snapshot of each object whose keys are named. Values in `recorded` take precedence over the present ones. A
 * required object that is missing gets none, since no Pod has started without it.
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

function startedWith(id: SourceId, source: SourceKeys, recorded: References): Snapshot {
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

function namedIn(snapshot: Snapshot, source: SourceKeys, keys: string[]): [string, string][] {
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

function allIn(snapshot: Snapshot, source: SourceKeys): [string, string][] {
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
