import type { Part } from "../../model/part.ts";
import { sameValue, type Value } from "../../model/value.ts";
import { memoryId } from "./digests.ts";
import type { Change, Put } from "./document.ts";
import type { Draft, Original } from "./draft.ts";
import { gravesByOwner, ownedOnlyBy } from "./graves.ts";

export function remember(draft: Draft, part: Part): void {
  const id = memoryId(part);
  if (draft.originals.has(id)) return;
  const value = draft.document.read(part);
  const source = value === undefined ? undefined : draft.document.source(part);
  draft.originals.set(id, {
    part,
    ...(value !== undefined && { value }),
    ...(source !== undefined && { source }),
  });
}

export function forget(draft: Draft, parts: Part[]): void {
  if (parts.length === 0) return;
  for (const part of parts) draft.originals.delete(memoryId(part));
  draft.graves = ownedOnlyBy(draft.graves, draft.originals);
}

/** Gives each part its value: in place where the format can, and otherwise by taking it out and adding it. */
export function write(draft: Draft, puts: (Put & { source?: string | undefined })[]): void {
  const replaced = new Set(
    draft.changeEach(puts, ({ part, value, source }) =>
      isThere(draft, part)
        ? draft.document.replace(part, value, { graves: draft.graves, source })
        : undefined,
    ),
  );
  for (const { part } of replaced) {
    const original = originalOf(draft, part);
    draft.originals.set(memoryId(part), { ...original, overwritten: true });
  }
  const added = puts.filter((put) => !replaced.has(put));
  clear(
    draft,
    added.map(({ part }) => part),
  );
  draft.changeEach(added, ({ part, value, source }) =>
    draft.document.add(part, value, { graves: draft.graves, source }),
  );
}

/** Takes the parts out. Original text is buried, to come back on restore; ours is not kept. */
export function clear(draft: Draft, parts: Part[]): void {
  const present = parts.filter((part) => isThere(draft, part));
  const graves = gravesByOwner(draft.graves);
  const unburied = present
    .filter((part) => !graves.has(memoryId(part)))
    .map((part) => originalOf(draft, part));
  draft.changeEach(unburied, (original) => respelling(draft, original));
  const intact = new Set(
    unburied.filter((original) => isIntact(draft, original)).map(({ part }) => memoryId(part)),
  );
  remove(draft, present, intact);
}

/** Without `exactly`, what was taken out is added anew: for when its old place no longer suits it. */
export function restore(draft: Draft, originals: Original[], exactly: boolean): void {
  const graves = gravesByOwner(draft.graves);
  const moved = originals.filter(({ part, value }) => value === undefined || graves.has(memoryId(part)));
  const parts = moved.map(({ part }) => part);
  remove(draft, parts, new Set());
  if (exactly) revive(draft, parts);
  const stayed = originals.filter(({ part }) => !graves.has(memoryId(part)));
  if (exactly) draft.changeEach(stayed, (original) => respelling(draft, original));
  write(
    draft,
    (exactly ? stayed : originals)
      .filter((original) => !isIntact(draft, original))
      .map(({ part, value, source }) => ({
        part,
        value: value as Value,
        source: exactly ? source : undefined,
      })),
  );
}

function remove(draft: Draft, parts: Part[], buried: Set<string>): void {
  draft.exhaust(parts, (part) => {
    if (!isThere(draft, part)) return undefined;
    const id = memoryId(part);
    const isOriginal = buried.has(id);
    const change = draft.document.remove(part, { graves: draft.graves, isOriginal });
    return isOriginal ? { ...change, buries: { id, path: "path" in part ? part.path : [] } } : change;
  });
}

function revive(draft: Draft, parts: Part[]): void {
  const ranks = new Map(draft.graves.flatMap(({ owners }, rank) => owners.map((owner) => [owner, rank])));
  const rankOf = (part: Part): number => ranks.get(memoryId(part)) ?? 0;
  // Once the last entry of a list is back, those before it can all return together.
  draft.exhaust(
    parts.toSorted((a, b) => rankOf(b) - rankOf(a)),
    (part): Change | undefined => {
      const graves = gravesByOwner(draft.graves).get(memoryId(part));
      if (!graves?.[0]) return undefined;
      return (
        draft.document.revive?.(part, graves[0]) ?? {
          splices: graves.map((grave) => ({
            start: grave.at,
            end: grave.at,
            text: grave.text,
            revives: grave,
          })),
          group: "revived",
          // Two parts must not both bring back a frame that they share.
          lock: graves.find((grave) => grave.owners.length > 1)?.owners[0],
        }
      );
    },
  );
}

/** Puts the original spelling back over a value that we wrote. */
function respelling(draft: Draft, { part, value, source, overwritten }: Original): Change | undefined {
  if (!overwritten || value === undefined || source === undefined || !isThere(draft, part)) return undefined;
  if (draft.document.source(part) === source) return undefined;
  return draft.document.replace(part, value, { graves: draft.graves, source });
}

export function originalOf(draft: Draft, part: Part): Original {
  return { ...draft.originals.get(memoryId(part)), part };
}

function isThere(draft: Draft, part: Part): boolean {
  return draft.document.read(part) !== undefined;
}

export function isIntact(draft: Draft, { part, value }: Original): boolean {
  return sameValue(draft.document.read(part), value);
}
