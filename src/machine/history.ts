import { InputError } from "#model/diagnostic.ts";
import type { HistoryEntry } from "#model/outcome.ts";
import { sameValue } from "#model/value.ts";
import type { Files } from "./host/files.ts";
import { sentByPool } from "./kept.ts";
import { moduleNamesIn } from "./request.ts";
import { readHistory } from "./store/history.ts";
import { readOpenIntent } from "./store/intent.ts";
import { readLedger } from "./store/ledger.ts";

/** Oldest first. */
export function historyOf(files: Files): HistoryEntry[] {
  return readHistory(files, readLedger(files)?.sequence ?? 0);
}

/** The latest entry whose modules or commits differ from the present ones, and in which none failed. */
export function previousEntry(files: Files): number {
  const ledger = readLedger(files);
  const kept = [
    ...((ledger && readOpenIntent(files, ledger.sequence)?.intent.documents) ?? ledger?.documents ?? []),
  ];
  const sent = sentByPool(files, new Map(kept));
  const current = Object.fromEntries(kept.filter(([id]) => !id.startsWith("Secret/") && !sent.has(id)));
  const entries = historyOf(files);
  const entry = entries.findLast(
    ({ documents, commits }, index) =>
      !(sameValue(documents, current) && sameValue(commits, entries.at(-1)?.commits)) &&
      !hasFailed(entries.slice(index)),
  );
  if (entry) return entry.number;
  throw new InputError([
    { message: "the history has no earlier set of modules to go back to", hint: "See lightfoot history." },
  ]);
}

/** The modules that had not failed as of that entry. A rollback retries only these. */
export function modulesWorkingAt(files: Files, number: number): string[] {
  const earlier = historyOf(files).filter((entry) => entry.number <= number);
  const states = new Map(earlier.flatMap(({ modules }) => modules.map(({ name, state }) => [name, state])));
  return moduleNamesIn(Object.keys(earlier.at(-1)?.documents ?? {})).filter(
    (name) => states.get(name) !== "Failed",
  );
}

/** An entry that only installed prerequisites counts as failed if the entry that continued it did. */
function hasFailed([entry, ...later]: HistoryEntry[]): boolean {
  if (entry === undefined) return false;
  if (entry.modules.some(({ state }) => state === "Failed")) return true;
  const goesOn = entry.modules.some(({ reason }) => reason === "Groundwork");
  return goesOn && sameValue(later[0]?.documents, entry.documents) && hasFailed(later);
}
