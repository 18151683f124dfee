import { didYouMean } from "#config/documents/nearest.ts";
import { matchesGlob } from "#model/glob.ts";
import { badInput } from "#os/errors.ts";
import type { InventoryHost } from "./host.ts";

/** The hosts that any plain term matches, less those that a `!term` does or a `&term` does not. */
export function limited(hosts: readonly InventoryHost[], pattern: string): InventoryHost[] {
  const terms = pattern
    .split(",")
    .map((term) => term.trim())
    .filter(Boolean);
  if (terms.length === 0) throw badInput("--limit is empty", "Give a name, a group or LABEL=VALUE.");
  const matching = (term: string): Set<InventoryHost> => {
    const found = hosts.filter((host) => wordsOf(host).some((word) => matchesGlob(word, term)));
    if (found.length > 0) return new Set(found);
    throw badInput(
      `--limit: no machine has the name, group or label ${term}`,
      didYouMean(term, new Set(hosts.flatMap(wordsOf))),
    );
  };
  const marked = (mark: string): Set<InventoryHost>[] =>
    terms.flatMap((term) => (term.startsWith(mark) ? [matching(term.slice(1))] : []));
  const any = terms.filter((term) => !/^[!&]/.test(term)).map(matching);
  const [all, none] = [marked("&"), marked("!")];
  return hosts.filter(
    (host) =>
      (any.length === 0 || any.some((set) => set.has(host))) &&
      all.every((set) => set.has(host)) &&
      !none.some((set) => set.has(host)),
  );
}

function wordsOf({ document: { name, labels, spec } }: InventoryHost): string[] {
  return [name, "all", ...(spec.groups ?? []), ...Object.entries(labels).map((label) => label.join("="))];
}
