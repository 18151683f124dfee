import { once } from "#model/once.ts";
import type { Part } from "#model/part.ts";
import { pathKey, prefixes } from "./collections.ts";
import type { Note } from "./document.ts";
import type { FileDraft } from "./draft.ts";
import { tombstonesUnder } from "./tombstones.ts";

export function untidy(draft: FileDraft): void {
  draft.changeEach(notesOf(draft, ["empty"]), ([, note]) => draft.document.inner.untidy?.(note));
}

/** Tidies after an edit of these parts. Containers elsewhere, which others may have emptied, are left alone. */
export function tidyAround(draft: FileDraft, edited: Part[], coming: Part[]): void {
  const needed = once(() => new Set(coming.flatMap(containersOf).map(pathKey)));
  const isConcerned = concernOf(edited);
  tidy(draft, (path) => !needed().has(pathKey(path)) && isConcerned(path));
}

/** Removes the empty containers that we made, where `mayGo` allows it, and repairs spacing and commas. */
export function tidy(draft: FileDraft, mayGo: (path: string[]) => boolean): void {
  const unneeded = (): [string, Note][] =>
    notesOf(draft, ["made", "header", "override"]).filter(([, { path }]) => mayGo(path));
  // Removing one container can leave the one around it empty.
  for (let done = settle(draft, unneeded()); done.length > 0; done = settle(draft, unneeded())) {
    for (const [id] of done) draft.notes.delete(id);
  }
  const repaired = settle(draft, notesOf(draft, ["gap"]));
  const empties = notesOf(draft, ["empty"]);
  settle(draft, empties);
  // These notes are still needed while any of the container's entries has a tombstone.
  for (const [id, { path }] of [...repaired, ...empties]) {
    if (tombstonesUnder(draft.tombstones, path).length === 0) draft.notes.delete(id);
  }
}

/** Whether a path is around or inside one of the parts. A line or a block may be in any container. */
function concernOf(parts: Part[]): (path: string[]) => boolean {
  if (!parts.every((part) => "path" in part)) return () => true;
  const own = once(() => new Set(parts.map(({ path }) => pathKey(path))));
  const enclosing = once(() => new Set(parts.flatMap(({ path }) => prefixes(path)).map(pathKey)));
  return (path) =>
    path.length === 0 ||
    enclosing().has(pathKey(path)) ||
    prefixes(path).some((prefix) => own().has(pathKey(prefix)));
}

/** Returns the notes that could be acted on. */
function settle(draft: FileDraft, notes: [string, Note][]): [string, Note][] {
  return draft.changeEach(notes, ([, note]) =>
    draft.document.inner.tidy?.(note, { tombstones: draft.tombstones }),
  );
}

function notesOf(draft: FileDraft, kinds: Note["kind"][]): [string, Note][] {
  return [...draft.notes].filter(
    ([, { kind, format }]) => format === draft.syntax.name && kinds.includes(kind),
  );
}

function containersOf(part: Part): string[][] {
  if (!("path" in part)) return [];
  return prefixes(part.type === "item" ? part.path : part.path.slice(0, -1));
}
