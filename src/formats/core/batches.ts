import type { Part } from "../../model/part.ts";
import { FormatError, type Edit } from "../editing.ts";
import { partId } from "../parts.ts";
import { memoryId } from "./digests.ts";
import type { Draft } from "./draft.ts";
import { clear, forget, isIntact, originalOf, remember, restore, write } from "./steps.ts";
import { tidyAround, untidy } from "./tidying.ts";
import { refuseOverlaps, refuseSideEffects, refuseTrespass, subjectOf } from "./verify.ts";

/** Applies the edits, as many at a time as can be made and checked together. */
export function applyEdits(start: Draft, edits: Edit[]): Draft {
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

/** Releases go first: a new part may take the place of an old one. */
function batchesOf(run: Edit[]): Edit[][] {
  const pick = (releases: boolean, members: boolean): Edit[] =>
    run.filter((edit) => isRelease(edit) === releases && "path" in edit.part === members);
  return [pick(true, true), pick(true, false), pick(false, true), pick(false, false)].filter(
    (batch) => batch.length > 0,
  );
}

function claim(before: Draft, batch: Edit[], coming: Part[]): Draft {
  const draft = before.copy();
  for (const { part } of batch) remember(draft, part);
  refuseOverlaps([...draft.originals.values()].map(({ part }) => part));
  const puts = batch.filter((edit) => edit.op === "put");
  const due = puts.filter(({ part, value }) => !draft.document.holds(part, value));
  const drops = partsFor(batch, "drop");
  if (due.length === 0 && drops.every((part) => draft.document.read(part) === undefined)) return draft;
  for (const { part, value } of due)
    draft.document.check?.(part, value, before.originals.has(memoryId(part)));
  untidy(draft);
  clear(draft, drops);
  write(draft, due);
  const changed = [...due.map(({ part }) => part), ...drops];
  tidyAround(draft, changed, coming);
  const failed =
    puts.find(({ part, value }) => !draft.document.holds(part, value))?.part ??
    drops.find((part) => draft.document.read(part) !== undefined);
  if (failed) throw new FormatError(`${subjectOf(failed)} would not read back as it was declared`);
  for (const { part, value } of due) draft.document.check?.(part, value, true);
  refuseSideEffects(before, draft, changed);
  refuseTrespass(before, draft, changed);
  return draft;
}

function release(before: Draft, batch: Edit[], coming: Part[]): Draft {
  const draft = before.copy();
  forget(draft, partsFor(batch, "forget"));
  return restoreSomehow(draft, partsFor(batch, "restore"), coming);
}

/** Narrows a failure down to the parts whose old text no longer fits, and writes only those anew. */
function restoreSomehow(draft: Draft, parts: Part[], coming: Part[]): Draft {
  try {
    return restored(draft, parts, coming, true);
  } catch (error) {
    if (!(error instanceof FormatError)) throw error;
    if (parts.length <= 1) return restored(draft, parts, coming, false);
    const half = parts.length >>> 1;
    return restoreSomehow(restoreSomehow(draft, parts.slice(0, half), coming), parts.slice(half), coming);
  }
}

function restored(before: Draft, parts: Part[], coming: Part[], exactly: boolean): Draft {
  const draft = before.copy();
  const originals = parts
    .filter((part) => draft.originals.has(memoryId(part)))
    .map((part) => originalOf(draft, part));
  if (originals.length === 0) return draft;
  untidy(draft);
  restore(draft, originals, exactly);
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
