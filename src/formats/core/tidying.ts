import { once } from "../../model/once.ts";
import type { Part } from "../../model/part.ts";
import { pathKey, prefixes } from "./collections.ts";
import type { Note } from "./document.ts";
import type { Draft } from "./draft.ts";
import { gravesUnder } from "./graves.ts";

export function untidy(draft: Draft): void {
  draft.changeEach(notesOf(draft, ["empty"]), ([, note]) => draft.document.untidy?.(note));
}

/** After an edit of these parts. Containers elsewhere that others have emptied are left. */
export function tidyAround(draft: Draft, edited: Part[], coming: Part[]): void {
  const needed = once(() => new Set(coming.flatMap(containersOf).map(pathKey)));
  const isConcerned = concernOf(edited);
  tidy(draft, (path) => !needed().has(pathKey(path)) && isConcerned(path));
}

/** Removes the empty containers that we made, where they may go, and mends spacing and commas. */
export function tidy(draft: Draft, mayGo: (path: string[]) => boolean): void {
  const unneeded = (): [string, Note][] =>
    notesOf(draft, ["made", "header", "override"]).filter(([, { path }]) => mayGo(path));
  // Removing one container can leave the one around it empty.
  for (let done = settle(draft, unneeded()); done.length > 0; done = settle(draft, unneeded())) {
    for (const [id] of done) draft.notes.delete(id);
  }
  const mended = settle(draft, notesOf(draft, ["gap"]));
  const empties = notesOf(draft, ["empty"]);
  settle(draft, empties);
  // These are needed again for as long as some of the container's entries are out.
  for (const [id, { path }] of [...mended, ...empties]) {
    if (gravesUnder(draft.graves, path).length === 0) draft.notes.delete(id);
  }
}

/** Whether a path is around or inside one of the parts. A line or a block may be in any container. */
function concernOf(parts: Part[]): (path: string[]) => boolean {
  if (!parts.every((part) => "path" in part)) return () => true;
  const own = once(() => new Set(parts.map(({ path }) => pathKey(path))));
  const around = once(() => new Set(parts.flatMap(({ path }) => prefixes(path)).map(pathKey)));
  return (path) =>
    path.length === 0 ||
    around().has(pathKey(path)) ||
    prefixes(path).some((prefix) => own().has(pathKey(prefix)));
}

/** Returns the notes whose time had come. */
function settle(draft: Draft, notes: [string, Note][]): [string, Note][] {
  return draft.changeEach(notes, ([, note]) => draft.document.tidy?.(note, { graves: draft.graves }));
}

function notesOf(draft: Draft, kinds: Note["kind"][]): [string, Note][] {
  return [...draft.notes].filter(
    ([, { kind, format }]) => format === draft.syntax.name && kinds.includes(kind),
  );
}

function containersOf(part: Part): string[][] {
  if (!("path" in part)) return [];
  return prefixes(part.type === "item" ? part.path : part.path.slice(0, -1));
}
