import type { Part } from "../../model/part.ts";
import { sameValue, type Value } from "../../model/value.ts";
import { partId } from "../parts.ts";
import { append, once, pathKey, prefixes } from "./collections.ts";
import type { Change, Grave, Note, Put } from "./document.ts";
import type { Draft, Original } from "./draft.ts";

export function remember(draft: Draft, part: Part): void {
  const id = partId(part);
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
  const ids = new Set(parts.map(partId));
  for (const id of ids) draft.originals.delete(id);
  draft.graves = draft.graves
    .map((grave) => ({ ...grave, owners: grave.owners.filter((owner) => !ids.has(owner)) }))
    .filter((grave) => grave.owners.length > 0);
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
    draft.originals.set(partId(part), { ...original, overwritten: true });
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
  const unburied = present.filter((part) => !graves.has(partId(part))).map((part) => originalOf(draft, part));
  draft.changeEach(unburied, (original) => respelling(draft, original));
  const intact = new Set(
    unburied.filter((original) => isIntact(draft, original)).map(({ part }) => partId(part)),
  );
  remove(draft, present, intact);
}

/** Without `exactly`, what was taken out is added anew: for when its old place no longer suits it. */
export function restore(draft: Draft, originals: Original[], exactly: boolean): void {
  const graves = gravesByOwner(draft.graves);
  const moved = originals.filter(({ part, value }) => value === undefined || graves.has(partId(part)));
  const parts = moved.map(({ part }) => part);
  remove(draft, parts, new Set());
  if (exactly) revive(draft, parts);
  const stayed = originals.filter(({ part }) => !graves.has(partId(part)));
  if (exactly) draft.changeEach(stayed, (original) => respelling(draft, original));
  write(
    draft,
    originals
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
    const id = partId(part);
    const isOriginal = buried.has(id);
    const change = draft.document.remove(part, { graves: draft.graves, isOriginal });
    return isOriginal ? { ...change, buries: { id, path: "path" in part ? part.path : [] } } : change;
  });
}

function revive(draft: Draft, parts: Part[]): void {
  const indexes = new WeakMap<Grave[], Map<string, Grave[]>>();
  draft.exhaust(parts, (part): Change | undefined => {
    const index = indexes.get(draft.graves) ?? gravesByOwner(draft.graves);
    indexes.set(draft.graves, index);
    const graves = index.get(partId(part));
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
  });
}

/** Puts the original spelling back over a value that we wrote. */
function respelling(draft: Draft, { part, value, source, overwritten }: Original): Change | undefined {
  if (!overwritten || value === undefined || source === undefined || !isThere(draft, part)) return undefined;
  if (draft.document.source(part) === source) return undefined;
  return draft.document.replace(part, value, { graves: draft.graves, source });
}

export function untidy(draft: Draft): void {
  draft.changeEach([...draft.notes.values()], (note) => draft.document.untidy?.(note));
}

/** Removes the containers that we made and that are empty again, and mends spacing and commas. */
export function tidy(draft: Draft, coming: Part[]): void {
  const needed = once(() => {
    const paths = [...coming, ...draft.graves].flatMap((user) => ("path" in user ? prefixes(user.path) : []));
    return new Set(paths.map(pathKey));
  });
  const tidied = (kinds: Note["kind"][]): boolean => {
    const due = [...draft.notes].filter(
      ([, { kind, path }]) => kinds.includes(kind) && (kind === "empty" || !needed().has(pathKey(path))),
    );
    const done = draft.changeEach(due, ([, note]) => draft.document.tidy?.(note, { graves: draft.graves }));
    for (const [id, { kind }] of done) if (kind === "made" || kind === "padding") draft.notes.delete(id);
    return done.length > 0;
  };
  // Removing one container can leave the one around it empty.
  while (tidied(["made"]));
  for (const kind of ["padding", "trailing-comma", "comma", "empty"] as const) tidied([kind]);
}

function gravesByOwner(graves: Grave[]): Map<string, Grave[]> {
  const index = new Map<string, Grave[]>();
  for (const grave of graves) for (const owner of new Set(grave.owners)) append(index, owner, grave);
  return index;
}

function originalOf(draft: Draft, part: Part): Original {
  return draft.originals.get(partId(part)) ?? { part };
}

function isThere(draft: Draft, part: Part): boolean {
  return draft.document.read(part) !== undefined;
}

export function isIntact(draft: Draft, { part, value }: Original): boolean {
  return sameValue(draft.document.read(part), value);
}
