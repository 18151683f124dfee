import type { EditMemory } from "#model/ledger.ts";
import { once } from "#model/once.ts";
import type { Part } from "#model/part.ts";
import { Anchors, type Anchor } from "./anchors.ts";
import { FormatError, type Note, type Tombstone } from "./document.ts";
import type { FileDraft, Original } from "./draft.ts";
import { memoryId } from "./parts.ts";
import { ownedOnlyBy } from "./tombstones.ts";

type StoredTombstone = Omit<Tombstone, "at"> & { anchor: Anchor };

type Memory = {
  version: 1;
  /** We made the file. */
  created: boolean;
  originals: [id: string, original: Original][];
  /** The tombstones, under the name that stored ledgers have for them. */
  graves: StoredTombstone[];
  notes: Note[];
};

export function readMemory(stored: EditMemory | undefined): Memory {
  if (!stored) return { version: 1, created: false, originals: [], graves: [], notes: [] };
  if (stored.version !== 1) throw new FormatError("its edits were recorded by a newer version of Lightfoot");
  return stored as Memory;
}

/** Whether we added the part, which the file did not have before. */
export function wasAdded(stored: EditMemory | undefined, part: Part): boolean {
  const originals = stored?.version === 1 ? readMemory(stored).originals : [];
  return originals.some(([id, { value }]) => id === memoryId(part) && value === undefined);
}

/** Loads the memory into a new draft, and finds each tombstone's place in the file as it is now. */
export function loadMemory(draft: FileDraft, { originals, graves: tombstones, notes }: Memory): void {
  draft.originals = new Map(originals);
  for (const note of notes) draft.note(note);
  if (tombstones.length === 0) return;
  const anchors = new Anchors(draft.text, draft.document.inner.landmarks());
  const placed = tombstones.map(({ anchor, ...tombstone }) => ({
    ...tombstone,
    at: anchors.offsetOf(anchor) ?? -1,
  }));
  // A part whose place is gone is added anew on restore.
  const lost = new Set(placed.flatMap((tombstone) => (tombstone.at === -1 ? tombstone.owners : [])));
  draft.tombstones = placed
    .filter((tombstone) => tombstone.at !== -1 && !tombstone.owners.some((owner) => lost.has(owner)))
    .toSorted((a, b) => a.at - b.at);
}

/** The memory to store, with a new anchor for each tombstone. */
export function memoryOf(draft: FileDraft, { created }: { created: boolean }): Memory | undefined {
  if (draft.originals.size === 0) return undefined;
  const anchors = once(() => new Anchors(draft.text, draft.document.inner.landmarks()));
  return {
    version: 1,
    created,
    originals: originalsOf(draft),
    graves: draft.tombstones.map(({ at, ...tombstone }) => ({
      ...tombstone,
      anchor: anchors().anchorAt(at),
    })),
    notes: [...draft.notes.values()],
  };
}

/** The memory for an unchanged text. The old anchors stay, since the draft may not be of the real file. */
export function withSameAnchors(memory: Memory, draft: FileDraft): Memory | undefined {
  if (draft.originals.size === 0) return undefined;
  return { ...memory, originals: originalsOf(draft), graves: ownedOnlyBy(memory.graves, draft.originals) };
}

function originalsOf(draft: FileDraft): Memory["originals"] {
  return Array.from(draft.originals, ([id, original]) => [id, { ...original, part: blanked(original.part) }]);
}

function blanked(part: Part): Part {
  if (part.type === "item") return { ...part, item: null };
  if (part.type === "match") return { type: "match", pattern: "", lines: [] };
  if (part.type === "block") return { type: "block", name: part.name };
  return part.type === "line" ? { type: "line", line: "" } : part;
}
