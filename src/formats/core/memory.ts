import type { EditMemory } from "../../model/ledger.ts";
import type { Part } from "../../model/part.ts";
import { FormatError } from "../editing.ts";
import { Anchors, type Anchor } from "./anchors.ts";
import { memoryId } from "./digests.ts";
import type { Grave, Note } from "./document.ts";
import type { Draft, Original } from "./draft.ts";
import { ownedOnlyBy } from "./graves.ts";

type StoredGrave = Omit<Grave, "at"> & { anchor: Anchor };

export type Memory = {
  version: 1;
  /** We made the file. */
  created: boolean;
  originals: [id: string, original: Original][];
  graves: StoredGrave[];
  notes: Note[];
};

export function checked(stored: EditMemory | undefined): Memory {
  if (!stored) return { version: 1, created: false, originals: [], graves: [], notes: [] };
  if (stored.version !== 1) throw new FormatError("its edits were recorded by a newer version of Lightfoot");
  return stored as Memory;
}

/** Whether the part is remembered as one that the file did not have before it was ours. */
export function wasAdded(stored: EditMemory | undefined, part: Part): boolean {
  const originals = stored?.version === 1 ? checked(stored).originals : [];
  return originals.some(([id, { value }]) => id === memoryId(part) && value === undefined);
}

/** Loads the memory into a new draft, and finds each grave's place in the file as it is now. */
export function recall(draft: Draft, { originals, graves, notes }: Memory): void {
  draft.originals = new Map(originals);
  for (const note of notes) draft.note(note);
  if (graves.length === 0) return;
  const anchors = new Anchors(draft.text, draft.document.landmarks());
  const placed = graves.map(({ anchor, ...grave }) => ({ ...grave, at: anchors.offsetOf(anchor) ?? -1 }));
  // A part whose place is gone is added anew on restore.
  const lost = new Set(placed.flatMap((grave) => (grave.at === -1 ? grave.owners : [])));
  draft.graves = placed
    .filter((grave) => grave.at !== -1 && !grave.owners.some((owner) => lost.has(owner)))
    .toSorted((a, b) => a.at - b.at);
}

/** Anchors each grave anew. */
export function memoryOf(draft: Draft, created: boolean): Memory | undefined {
  if (draft.originals.size === 0) return undefined;
  const anchors = draft.graves.length > 0 ? new Anchors(draft.text, draft.document.landmarks()) : undefined;
  return {
    version: 1,
    created,
    originals: originalsOf(draft),
    graves: anchors
      ? draft.graves.map(({ at, ...grave }) => ({ ...grave, anchor: anchors.anchorAt(at) }))
      : [],
    notes: [...draft.notes.values()],
  };
}

/** Where the text is as it was, the old anchors stand: the draft may not even be of the real file. */
export function amended(memory: Memory, draft: Draft): Memory | undefined {
  if (draft.originals.size === 0) return undefined;
  return { ...memory, originals: originalsOf(draft), graves: ownedOnlyBy(memory.graves, draft.originals) };
}

function originalsOf(draft: Draft): Memory["originals"] {
  return Array.from(draft.originals, ([id, original]) => [id, { ...original, part: blanked(original.part) }]);
}

function blanked(part: Part): Part {
  if (part.type === "item") return { ...part, item: null };
  return part.type === "line" ? { ...part, line: "" } : part;
}
