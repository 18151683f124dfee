// The names that only a machine's state folder knows.
import { historyOf } from "../../../machine/history.ts";
import { listSecrets } from "../../../machine/secrets.ts";
import type { Host } from "../../../machine/host/host.ts";
import { realHost } from "../../../machine/host/real-host.ts";
import { readLedger } from "../../../machine/store/ledger.ts";
import type { Candidate, LookUp, Stored } from "./candidates.ts";

const asCandidates = (words: string[]): Candidate[] => words.map((word) => ({ word }));

const FINDERS: Record<Stored, (host: Host, operands: string[]) => Candidate[]> = {
  modules({ files }, operands) {
    const ids = [...(readLedger(files)?.documents.keys() ?? [])];
    const names = ids.flatMap((id) => /^Module\/(.*)/.exec(id)?.[1] ?? []);
    return asCandidates(names.filter((name) => !operands.includes(name)));
  },
  secrets: (host) => asCandidates(listSecrets(host).map(({ name }) => name)),
  keys(host, [name = "", ...given]) {
    const secret = listSecrets(host).find((each) => each.name === name);
    return asCandidates(secret?.keys.filter((key) => !given.includes(key)) ?? []);
  },
  entries: ({ files }) =>
    historyOf(files).map(({ number, command }) => ({ word: String(number), description: command })),
};

/** A cluster is never asked, and this machine's names would be the wrong ones for it. */
export function lookUp({ stored, operands, options }: LookUp): Candidate[] {
  if (["--kubeconfig", "--context", "--machine", "--pool"].some((option) => options.has(option))) return [];
  return FINDERS[stored](realHost(options.get("--root")), operands);
}
