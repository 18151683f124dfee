import type { Bytes } from "../../model/bytes.ts";
import { type Fingerprinter, publicDigest } from "../../model/fingerprint.ts";
import { groupBy } from "../../model/group-by.ts";
import type { Followed } from "./interest.ts";
import type { SourceId } from "./uses.ts";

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
