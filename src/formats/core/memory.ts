import type { EditMemory } from "../../model/ledger.ts";
import { FormatError } from "../editing.ts";
import { partId } from "../parts.ts";
import { Anchors, type Anchor } from "./anchors.ts";
import type { Grave, Note } from "./document.ts";
import type { Draft, Original } from "./draft.ts";

/** What is remembered of the file as a whole. */
export type Origin = {
  /** We made the file. */
  created?: true;
  /** The file ended here without a line end, until we gave it this one. */
  unended?: { anchor: Anchor; eol: string };
};

type Memory = Origin & {
  version: 1;
  originals: Original[];
  graves: (Omit<Grave, "at"> & Anchor)[];
  notes: Note[];
};

export function anchorsOf({ text, document }: Draft): Anchors {
  return new Anchors(text, document.landmarks());
}

/** Loads the memory into a new draft, and finds each grave's place in the file as it is now. */
export function recall(draft: Draft, stored: EditMemory | undefined): Origin {
  if (!stored) return {};
  if (stored.version !== 1) throw new FormatError("its edits were recorded by a newer version of Lightfoot");
  const { version: _, originals, graves, notes, ...origin } = stored as Memory;
  for (const original of originals) draft.originals.set(partId(original.part), original);
  for (const note of notes) draft.note(note);
  if (graves.length === 0) return origin;
  const anchors = anchorsOf(draft);
  const placed = graves.map(({ after, gap, ...grave }) => ({
    ...grave,
    at: anchors.offsetOf({ after, gap }) ?? -1,
  }));
  // A part whose place is gone is added anew on restore.
  const lost = new Set(placed.flatMap((grave) => (grave.at === -1 ? grave.owners : [])));
  draft.graves = placed
    .filter((grave) => !grave.owners.some((owner) => lost.has(owner)))
    .toSorted((a, b) => a.at - b.at);
  return origin;
}

export function memoryOf(draft: Draft, origin: Origin): EditMemory | undefined {
  if (draft.originals.size === 0) return undefined;
  const anchors = draft.graves.length > 0 ? anchorsOf(draft) : undefined;
  const memory: Memory = {
    version: 1,
    ...origin,
    originals: [...draft.originals.values()],
    graves: anchors ? draft.graves.map(({ at, ...grave }) => ({ ...grave, ...anchors.anchorAt(at) })) : [],
    notes: [...draft.notes.values()],
  };
  return memory;
}
