// The names that only a machine's state folder knows.
import { historyOf } from "../../engine/history.ts";
import type { Files } from "../../host/files.ts";
import { realHost } from "../../host/real-host.ts";
import { describeGenerated } from "../../mint/index.ts";
import { readGenerated } from "../../store/generated.ts";
import { readLedger } from "../../store/ledger.ts";
import type { Candidate, LookUp, Stored } from "./candidates.ts";

const asCandidates = (words: Iterable<string>): Candidate[] => Array.from(words, (word) => ({ word }));

const FINDERS: Record<Stored, (files: Files, operands: string[]) => Candidate[]> = {
  modules(files, operands) {
    const ids = [...(readLedger(files)?.documents.keys() ?? [])];
    const names = ids.flatMap((id) => /^Module\/(.*)/.exec(id)?.[1] ?? []);
    return asCandidates(names.filter((name) => !operands.includes(name)));
  },
  secrets: (files) => asCandidates(readGenerated(files).keys()),
  keys(files, [name = "", ...given]) {
    const secret = readGenerated(files).get(name);
    return asCandidates(secret ? describeGenerated(secret).keys.filter((key) => !given.includes(key)) : []);
  },
  entries: (files) =>
    historyOf(files).map(({ number, command }) => ({ word: String(number), description: command })),
};

/** A cluster is never asked, and this machine's names would be the wrong ones for it. */
export function lookUp({ stored, operands, options }: LookUp): Candidate[] {
  if (["--kubeconfig", "--context", "--machine", "--pool"].some((option) => options.has(option))) return [];
  return FINDERS[stored](realHost(options.get("--root")).files, operands);
}
