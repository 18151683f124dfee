import { append, firstIndex, memoized, pathKey, prefixes } from "./collections.ts";
import type { Grave, Span } from "./document.ts";

/** Marks where the file ended before we gave its last line this line end. */
export function endMark(at: number, eol: string): Grave {
  return { at, text: eol, owners: [], path: [] };
}

export function isEndMark(grave: Pick<Grave, "owners">): boolean {
  return grave.owners.length === 0;
}

/** Those at either end are outside. */
export function gravesInside(graves: readonly Grave[], { start, end }: Span): Grave[] {
  return graves.slice(
    firstIndex(graves, (grave) => grave.at > start),
    firstIndex(graves, (grave) => grave.at >= end),
  );
}

/** Those at either end are inside. */
export function gravesAlong(graves: readonly Grave[], { start, end }: Span): Grave[] {
  return gravesInside(graves, { start: start - 1, end: end + 1 }).filter((grave) => !isEndMark(grave));
}

export const gravesByOwner = memoized((graves: readonly Grave[]) => {
  const index = new Map<string, Grave[]>();
  for (const grave of graves) for (const owner of new Set(grave.owners)) append(index, owner, grave);
  return index;
});

const gravesByPrefix = memoized((graves: readonly Grave[]) => {
  const index = new Map<string, Grave[]>();
  for (const grave of graves.filter((each) => !isEndMark(each))) {
    for (const path of prefixes(grave.path)) append(index, pathKey(path), grave);
  }
  return index;
});

/** Those of parts at the path or under it. */
export function gravesUnder(graves: readonly Grave[], path: string[]): Grave[] {
  return gravesByPrefix(graves).get(pathKey(path)) ?? [];
}

/** Drops the other owners, and the graves that only they could bring back. */
export function ownedOnlyBy<G extends Pick<Grave, "owners">>(
  graves: G[],
  ids: { has(id: string): boolean },
): G[] {
  return graves.flatMap((grave) => {
    const owners = grave.owners.filter((owner) => ids.has(owner));
    return owners.length > 0 || isEndMark(grave) ? [{ ...grave, owners }] : [];
  });
}
