import { append, firstIndex, memoized, pathKey, prefixes } from "./collections.ts";
import type { Span, Tombstone } from "./document.ts";

/** Marks where the file ended before we added the missing line end to its last line. */
export function endMark(at: number, eol: string): Tombstone {
  return { at, text: eol, owners: [], path: [] };
}

export function isEndMark(tombstone: Pick<Tombstone, "owners">): boolean {
  return tombstone.owners.length === 0;
}

/** The tombstones strictly inside the span. */
export function tombstonesInside(tombstones: readonly Tombstone[], { start, end }: Span): Tombstone[] {
  return tombstones.slice(
    firstIndex(tombstones, (tombstone) => tombstone.at > start),
    firstIndex(tombstones, (tombstone) => tombstone.at >= end),
  );
}

/** The tombstones inside the span or at either end of it. */
export function tombstonesAlong(tombstones: readonly Tombstone[], { start, end }: Span): Tombstone[] {
  return tombstonesInside(tombstones, { start: start - 1, end: end + 1 }).filter(
    (tombstone) => !isEndMark(tombstone),
  );
}

export const tombstonesByOwner = memoized((tombstones: readonly Tombstone[]) => {
  const index = new Map<string, Tombstone[]>();
  for (const tombstone of tombstones)
    for (const owner of new Set(tombstone.owners)) append(index, owner, tombstone);
  return index;
});

const tombstonesByPrefix = memoized((tombstones: readonly Tombstone[]) => {
  const index = new Map<string, Tombstone[]>();
  for (const tombstone of tombstones.filter((each) => !isEndMark(each))) {
    for (const path of prefixes(tombstone.path)) append(index, pathKey(path), tombstone);
  }
  return index;
});

/** The tombstones of parts at the path or under it. */
export function tombstonesUnder(tombstones: readonly Tombstone[], path: string[]): Tombstone[] {
  return tombstonesByPrefix(tombstones).get(pathKey(path)) ?? [];
}

/** Removes all other owners, and drops the tombstones that are left with none. */
export function ownedOnlyBy<G extends Pick<Tombstone, "owners">>(
  tombstones: G[],
  ids: { has(id: string): boolean },
): G[] {
  return tombstones.flatMap((tombstone) => {
    const owners = tombstone.owners.filter((owner) => ids.has(owner));
    return owners.length > 0 || isEndMark(tombstone) ? [{ ...tombstone, owners }] : [];
  });
}
