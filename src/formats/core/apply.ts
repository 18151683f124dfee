import type { Part } from "#model/part.ts";
import { sameValue, type Value } from "#model/value.ts";
import { type Edit, FormatError, type Put, type TextChange, unlessRefused } from "./document.ts";
import type { FileDraft, Original } from "./draft.ts";
import { memoryId, partId } from "./parts.ts";
import { tidyAround, untidy } from "./tidying.ts";
import { ownedOnlyBy, tombstonesByOwner } from "./tombstones.ts";
import { refuseDoubleOwnership, refuseOverlaps, refuseSideEffects, subjectOf } from "./verify.ts";

/** Applies the edits, as many at a time as can be made and checked together. */
export function applyEdits(start: FileDraft, edits: Edit[]): FileDraft {
  const batches = runsOf(edits).flatMap(batchesOf);
  return batches.reduce((draft, batch, index) => {
    const coming = batches.slice(index + 1).flatMap((later) => partsFor(later, "put"));
    return isRelease(batch[0]) ? release(draft, batch, coming) : claim(draft, batch, coming);
  }, start);
}

/** Cuts the list wherever a part comes up again, so that the edits of one part keep their order. */
function runsOf(edits: Edit[]): Edit[][] {
  const runs = [new Map<string, Edit>()];
  for (const edit of edits) {
    const id = partId(edit.part);
    if (runs.at(-1)?.has(id)) runs.push(new Map());
    runs.at(-1)?.set(id, edit);
  }
  return runs.map((run) => [...run.values()]);
}

/** Releases go first, since a new part may take the place of an old one. */
function batchesOf(run: Edit[]): Edit[][] {
  return [run.filter(isRelease), run.filter((edit) => !isRelease(edit))]
    .flatMap((edits) => [
      edits.filter(({ part }) => "path" in part),
      edits.filter(({ part }) => !("path" in part)),
    ])
    .filter((batch) => batch.length > 0);
}

function claim(before: FileDraft, batch: Edit[], coming: Part[]): FileDraft {
  const draft = before.copy();
  for (const { part } of batch) remember(draft, part);
  refuseOverlaps([...draft.originals.values()].map(({ part }) => part));
  const puts = batch.filter((edit) => edit.op === "put");
  const due = puts.filter(({ part, value }) => !draft.document.holds(part, value));
  const drops = partsFor(batch, "drop");
  if (due.length === 0 && drops.every((part) => draft.document.read(part) === undefined)) return draft;
  for (const { part, value } of due)
    draft.document.check(part, value, { isOurs: before.originals.has(memoryId(part)) });
  untidy(draft);
  clear(draft, drops);
  write(draft, due);
  const changed = [...due.map(({ part }) => part), ...drops];
  tidyAround(draft, changed, coming);
  const failed =
    puts.find(({ part, value }) => !draft.document.holds(part, value))?.part ??
    drops.find((part) => draft.document.read(part) !== undefined);
  if (failed) throw new FormatError(`${subjectOf(failed)} would not read back as it was declared`);
  for (const { part, value } of due) draft.document.check(part, value, { isOurs: true });
  refuseSideEffects(before, draft, changed);
  refuseDoubleOwnership(before, draft, changed);
  return draft;
}

function release(before: FileDraft, batch: Edit[], coming: Part[]): FileDraft {
  const draft = before.copy();
  forget(draft, partsFor(batch, "forget"));
  return restoreOrRewrite(draft, partsFor(batch, "restore"), coming);
}

/** Restores the original text. On failure, it bisects to the parts that no longer fit, and rewrites only those. */
function restoreOrRewrite(draft: FileDraft, parts: Part[], coming: Part[]): FileDraft {
  const restored = unlessRefused(() => restoreCopy(draft, parts, coming, { verbatim: true }));
  if (restored) return restored;
  if (parts.length <= 1) return restoreCopy(draft, parts, coming, { verbatim: false });
  const half = parts.length >>> 1;
  return restoreOrRewrite(restoreOrRewrite(draft, parts.slice(0, half), coming), parts.slice(half), coming);
}

function restoreCopy(
  before: FileDraft,
  parts: Part[],
  coming: Part[],
  how: { verbatim: boolean },
): FileDraft {
  const draft = before.copy();
  const originals = parts
    .filter((part) => draft.originals.has(memoryId(part)))
    .map((part) => originalOf(draft, part));
  if (originals.length === 0) return draft;
  untidy(draft);
  restore(draft, originals, how);
  forget(draft, parts);
  tidyAround(draft, parts, coming);
  const failed = originals.find((original) => !isIntact(draft, original));
  if (failed) throw new FormatError(`${subjectOf(failed.part)} cannot be given back as it was`);
  refuseSideEffects(before, draft, parts);
  return draft;
}

function isRelease(edit: Edit | undefined): boolean {
  return edit?.op === "restore" || edit?.op === "forget";
}

function partsFor(edits: Edit[], op: Edit["op"]): Part[] {
  return edits.filter((edit) => edit.op === op).map((edit) => edit.part);
}

function remember(draft: FileDraft, part: Part): void {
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

function forget(draft: FileDraft, parts: Part[]): void {
  if (parts.length === 0) return;
  for (const part of parts) draft.originals.delete(memoryId(part));
  draft.tombstones = ownedOnlyBy(draft.tombstones, draft.originals);
}

/** Gives each part its value: in place where the format can, and otherwise by taking it out and adding it. */
function write(draft: FileDraft, puts: (Put & { source?: string | undefined })[]): void {
  const replaced = new Set(
    draft.changeEach(puts, ({ part, value, source }) => {
      if (!isThere(draft, part)) return undefined;
      const { tombstones } = draft;
      const isOriginal =
        !tombstonesByOwner(tombstones).has(memoryId(part)) && isIntact(draft, originalOf(draft, part));
      return draft.document.replace(part, value, { tombstones, source, isOriginal });
    }),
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
    draft.document.add(part, value, { tombstones: draft.tombstones, source }),
  );
}

/** Removes the parts. Original text gets a tombstone, so that it can be restored. Text that we wrote gets none. */
function clear(draft: FileDraft, parts: Part[]): void {
  const present = parts.filter((part) => isThere(draft, part));
  const tombstones = tombstonesByOwner(draft.tombstones);
  const untouched = present
    .filter((part) => !tombstones.has(memoryId(part)))
    .map((part) => originalOf(draft, part));
  draft.changeEach(untouched, (original) => respelling(draft, original));
  const intact = new Set(
    untouched.filter((original) => isIntact(draft, original)).map(({ part }) => memoryId(part)),
  );
  remove(draft, present, intact);
}

/** Without `verbatim`, removed parts are written anew, for when their old text no longer fits its place. */
function restore(draft: FileDraft, originals: Original[], { verbatim }: { verbatim: boolean }): void {
  const tombstones = tombstonesByOwner(draft.tombstones);
  const moved = originals.filter(({ part, value }) => value === undefined || tombstones.has(memoryId(part)));
  const parts = moved.map(({ part }) => part);
  remove(draft, parts, new Set());
  if (verbatim) reinsert(draft, parts);
  const stayed = originals.filter(({ part }) => !tombstones.has(memoryId(part)));
  if (verbatim) draft.changeEach(stayed, (original) => respelling(draft, original));
  write(
    draft,
    (verbatim ? stayed : originals)
      .filter((original) => !isIntact(draft, original))
      .map(({ part, value, source }) => ({
        part,
        value: value as Value,
        source: verbatim ? source : undefined,
      })),
  );
}

function remove(draft: FileDraft, parts: Part[], originals: Set<string>): void {
  draft.exhaust(parts, (part) => {
    if (!isThere(draft, part)) return undefined;
    const id = memoryId(part);
    const isOriginal = originals.has(id);
    const change = draft.document.remove(part, { tombstones: draft.tombstones, isOriginal });
    return isOriginal ? { ...change, owner: { id, path: "path" in part ? part.path : [] } } : change;
  });
}

function reinsert(draft: FileDraft, parts: Part[]): void {
  const ranks = new Map(draft.tombstones.flatMap(({ owners }, rank) => owners.map((owner) => [owner, rank])));
  const rankOf = (part: Part): number => ranks.get(memoryId(part)) ?? 0;
  // Restoring a list's last entry first lets all the earlier ones be restored in one pass.
  draft.exhaust(
    parts.toSorted((a, b) => rankOf(b) - rankOf(a)),
    (part): TextChange | undefined => {
      const tombstones = tombstonesByOwner(draft.tombstones).get(memoryId(part));
      if (!tombstones?.[0]) return undefined;
      return (
        draft.document.reinsert(part, tombstones[0]) ?? {
          splices: tombstones.map((tombstone) => ({
            start: tombstone.at,
            end: tombstone.at,
            text: tombstone.text,
            restores: tombstone,
          })),
          group: "reinserted",
          // Two parts on one line must not both restore the text that they share.
          lock: tombstones.find((tombstone) => tombstone.owners.length > 1)?.owners[0],
        }
      );
    },
  );
}

/** Puts the original spelling back over a value that we wrote. */
function respelling(
  draft: FileDraft,
  { part, value, source, overwritten }: Original,
): TextChange | undefined {
  if (!overwritten || value === undefined || source === undefined || !isThere(draft, part)) return undefined;
  if (draft.document.source(part) === source) return undefined;
  return draft.document.replace(part, value, { tombstones: draft.tombstones, source });
}

function originalOf(draft: FileDraft, part: Part): Original {
  const original = draft.originals.get(memoryId(part));
  // An original line may have been covered only by being the line that was declared then.
  const found = part.type === "match" ? ((original?.value ?? []) as string[]) : [];
  return { ...original, part: part.type === "match" ? { ...part, lines: [...part.lines, ...found] } : part };
}

function isThere(draft: FileDraft, part: Part): boolean {
  return draft.document.read(part) !== undefined;
}

function isIntact(draft: FileDraft, { part, value }: Original): boolean {
  return sameValue(draft.document.read(part), value);
}
