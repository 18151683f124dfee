import { standardNames, standardRecipe } from "#config/expand/catalog.ts";
import { firstSentence } from "#config/expand/summary.ts";
import { historyOf } from "#machine/history.ts";
import type { Host } from "#machine/host/host.ts";
import { realHost } from "#machine/host/real-host.ts";
import { moduleNamesIn } from "#machine/request.ts";
import { listSecrets } from "#machine/secrets.ts";
import { readLedger } from "#machine/store/ledger.ts";
import type { Completion, LookUp, StoredNames } from "./candidates.ts";

// The names that only a machine's state folder or the catalogue knows.

const asCompletions = (words: string[]): Completion[] => words.map((word) => ({ word }));

const FINDERS: Record<StoredNames, (host: Host, operands: string[]) => Completion[]> = {
  modules({ files }, operands) {
    const ids = [...(readLedger(files)?.documents.keys() ?? [])];
    const names = moduleNamesIn(ids);
    return asCompletions(names.filter((name) => !operands.includes(name)));
  },
  secrets: (host) => asCompletions(listSecrets(host).map(({ name }) => name)),
  keys(host, [name = "", ...given]) {
    const secret = listSecrets(host).find((each) => each.name === name);
    return asCompletions(secret?.keys.filter((key) => !given.includes(key)) ?? []);
  },
  recipes: () => standardNames().map((word) => ({ word, description: firstSentence(standardRecipe(word)!) })),
  entries: ({ files }) =>
    historyOf(files).map(({ number, command }) => ({ word: String(number), description: command })),
};

/** Offers nothing for a cluster: it is never queried, and this machine's names would be wrong for it. */
export function lookUp({ stored, operands, options }: LookUp): Completion[] {
  if (["--kubeconfig", "--context", "--machine", "--pool"].some((option) => options.has(option))) return [];
  return FINDERS[stored](realHost(options.get("--root")), operands);
}
