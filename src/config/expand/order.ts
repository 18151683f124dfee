// Gives a module's entries an order that does not depend on the order of any loop's items, or of its uses.
import { groupBy } from "#model/group-by.ts";
import type { Entry } from "../documents/document.ts";
import { KINDS } from "../kinds/index.ts";
import type { Resolved } from "../render/resolve-entry.ts";

/** An entry as one item or one use makes it. */
export interface Instance {
  entry: Entry;
  resolved: Resolved;
  /** All that it declares, as text. Holds secrets. */
  text: string;
}

/** What a module, or one use of a recipe, expands to. */
export interface Tree {
  uses: Tree[];
  /** For each entry as written, what its loop made. */
  entries: Instance[][];
}

/** A command may need an earlier one to have run. Only the order in which they run depends on it. */
const KEEPS_ORDER = "commands";

/** By kind. Those of recipes come first, and an entry that is declared again in the same way is dropped. */
export function inOrder(tree: Tree): Instance[] {
  const byKind = groupBy(sorted(tree), ({ entry }) => entry.kind);
  if (byKind.has(KEEPS_ORDER))
    byKind.set(
      KEEPS_ORDER,
      asWritten(tree).filter(({ entry }) => entry.kind === KEEPS_ORDER),
    );
  const seen = new Set<string>();
  return Object.keys(KINDS)
    .flatMap((kind) => byKind.get(kind) ?? [])
    .filter(({ text }) => !seen.has(text) && seen.add(text));
}

function asWritten({ uses, entries }: Tree): Instance[] {
  return [...uses.flatMap(asWritten), ...entries.flat()];
}

function sorted({ uses, entries }: Tree): Instance[] {
  const all: Instance[] = [];
  for (const use of uses.map(sorted).sort(compare)) for (const each of use) all.push(each);
  for (const made of entries)
    for (const each of made.length > 1 ? made.toSorted((a, b) => compare([a], [b])) : made) all.push(each);
  return all;
}

/** Paths and names count first, so that a changed value moves nothing. */
function compare(a: Instance[], b: Instance[]): number {
  for (const keyOf of KEYS) {
    for (let at = 0; at < a.length && at < b.length; at++)
      if (keyOf(a[at]!) !== keyOf(b[at]!)) return keyOf(a[at]!) < keyOf(b[at]!) ? -1 : 1;
    if (a.length !== b.length) return a.length - b.length;
  }
  return 0;
}

const KEYS = [({ entry }: Instance): string => entry.identity, ({ text }: Instance): string => text];
