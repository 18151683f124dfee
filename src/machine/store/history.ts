import type { Files } from "../host/files.ts";
import type { HistoryEntry } from "#model/outcome.ts";
import { savedPath, STATE_FOLDER } from "#model/paths.ts";
import { readSealed, seal } from "./envelope.ts";
import { listPrivate, removeTree, writePrivate } from "./private-files.ts";

const HISTORY = `${STATE_FOLDER}/history`;
const ADVICE = "Remove that file: only `history` and `rollback` read it.";

const MAX_ENTRIES = 100;

const entryPath = (number: number): string => `${HISTORY}/${number}.json`;

export async function writeHistoryEntry(files: Files, entry: HistoryEntry): Promise<void> {
  await writePrivate(files, new Map([[entryPath(entry.number), seal(JSON.stringify(entry))]]));
}

/** Oldest first. An entry is committed only once the ledger has reached its number. */
export function readHistory(files: Files, sequence: number): HistoryEntry[] {
  return numbers(files)
    .filter((number) => number <= sequence)
    .flatMap((number) => (readSealed(files, entryPath(number), ADVICE) as HistoryEntry | undefined) ?? []);
}

/** Drops the oldest entries, and the edits that they saved. */
export function pruneHistory(files: Files): void {
  for (const number of numbers(files).slice(0, -MAX_ENTRIES)) {
    removeTree(files, savedPath(number));
    files.remove(entryPath(number));
  }
}

function numbers(files: Files): number[] {
  return listPrivate(files, HISTORY)
    .map((name) => Number.parseInt(name, 10))
    .filter(Number.isInteger)
    .toSorted((a, b) => a - b);
}
