import { partId } from "#formats/core/parts.ts";
import { FormatError, openShared, type Edit, type Edited, type SharedFile } from "#formats/index.ts";
import { addressOf, type ClaimId } from "#model/address.ts";
import { must } from "#model/bug.ts";
import type { Bytes } from "#model/bytes.ts";
import { Failure, unlessFailure } from "#model/diagnostic.ts";
import { bytesAt, type Disk } from "#model/disk.ts";
import type { Fingerprinter } from "#model/fingerprint.ts";
import { groupBy } from "#model/group-by.ts";
import type { EditMemory } from "#model/ledger.ts";
import type { Syntax, Part } from "#model/part.ts";
import type { Reason } from "#model/reason.ts";
import type { PartOperation } from "#model/step.ts";
import type { Value } from "#model/value.ts";

/** Removals come first, since an addition may take their place. */
const ORDER: PartOperation["edit"][] = ["restore", "forget", "adopt", "drop", "put"];

export type PartEdit = Pick<PartOperation, "format" | "formerFormat" | "part" | "edit" | "after" | "stays">;

/** One apply makes the same edit three times: to see that it can be made, to see who reads it, and to write it. */
let lastEdit: { start: Edited; request: string; result: Edited } | undefined;

export function editFile(path: string, start: Edited, operations: readonly PartEdit[]): Edited {
  const converted = operations.flatMap(({ formerFormat: format, part }): PartEdit[] =>
    format ? [{ format, part, edit: "restore" }] : [],
  );
  const ordered = [...converted, ...operations].toSorted(
    (a, b) => ORDER.indexOf(a.edit) - ORDER.indexOf(b.edit),
  );
  const request = JSON.stringify(ordered.map((each) => [each.format, each.stays, editOf(each)]));
  if (
    lastEdit?.request !== request ||
    lastEdit.start.bytes !== start.bytes ||
    lastEdit.start.memory !== start.memory
  )
    lastEdit = { start, request, result: editInOrder(path, start, ordered) };
  return lastEdit.result;
}

function editInOrder(path: string, start: Edited, ordered: readonly PartEdit[]): Edited {
  let { bytes, memory } = start;
  // What is given back in one format must be gone before anything is put in another.
  const isMixed = ordered.some(({ format }) => format !== ordered[0]?.format);
  const batches = groupBy(ordered, ({ format, edit }) => `${format} ${isMixed && edit === "restore"}`);
  for (const batch of batches.values()) {
    const [{ format }, edits] = [must(batch[0], "a batch's first edit"), batch.map(editOf)];
    const file = openFile(path, format, bytes);
    ({ bytes, memory } = explained(path, "EditRefused", () => file.edit(edits, memory)));
  }
  const unremembered = ordered.filter(({ stays }) => stays);
  return { bytes, memory: forgetParts(path, memory, unremembered) };
}

/** The memory without these parts. The file is not needed, since it may no longer parse. */
export function forgetParts(
  path: string,
  memory: EditMemory | undefined,
  parts: readonly PartEdit[],
): Edited["memory"] {
  const [first] = parts;
  if (first === undefined) return memory;
  const edits = parts.map(({ part }): Edit => ({ op: "forget", part }));
  return explained(path, "EditRefused", () => openShared(first.format, undefined).edit(edits, memory)).memory;
}

/** A plan asks for the same file several times in a row, and parsing a large one is most of its cost. */
let lastOpened: { format: Syntax; bytes: Bytes | undefined; file: SharedFile }[] = [];

export function openFile(path: string, format: Syntax, bytes: Bytes | undefined): SharedFile {
  const known = lastOpened.find((each) => each.format === format && each.bytes === bytes)?.file;
  const file = known ?? explained(path, "Unparsable", () => openShared(format, bytes));
  // Store the new string even on a hit. Comparing a string with itself is instant, but with an equal one is not.
  lastOpened = [{ format, bytes, file }, ...lastOpened.filter((each) => each.file !== file).slice(0, 1)];
  // A file that parses may still be ambiguous about one key.
  const ask = <T>(question: () => T): T => explained(path, "EditRefused", question);
  return {
    read: (part) => ask(() => file.read(part)),
    holds: (part, value) => ask(() => file.holds(part, value)),
    pathOf: (key) => ask(() => file.pathOf(key)),
    meaning: (key) => ask(() => file.meaning(key)),
    topKeys: () => ask(() => file.topKeys()),
    settings: (part) => ask(() => file.settings(part)),
    lineOf: (setting) => file.lineOf(setting),
    edit: (edits, memory) => ask(() => file.edit(edits, memory)),
  };
}

/** Turns a FormatError into a Failure that names the file and the line. */
export function explained<T>(path: string, reason: Reason, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof FormatError)) throw error;
    throw new Failure(reason, `${path}${error.line === undefined ? "" : `:${error.line}`}: ${error.message}`);
  }
}

function editOf({ edit, part, after }: PartEdit): Edit {
  return edit === "put" ? { op: edit, part, value: after ?? null } : { op: edit, part };
}

export const NO_PART = "absent";

export function partStamp(value: Value | undefined, fingerprint: Fingerprinter): string {
  return value === undefined ? NO_PART : fingerprint.value(value);
}

export function partClaimId(place: string, part: Part): ClaimId {
  return addressOf("part", `${place}#${partId(part)}`);
}

/** Undefined also where the file cannot be read or parsed. */
export function keyAt(disk: Disk, path: string, format: Syntax, key: string[]): Value | undefined {
  return unlessFailure(() => openFile(path, format, bytesAt(disk, path)).read({ type: "key", path: key }));
}
