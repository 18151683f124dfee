import type { Value } from "../../model/value.ts";
import { memoized, pathKey } from "../core/collections.ts";
import type { Change, Grave, Note, Span, Surroundings } from "../core/document.ts";

/** A value, and where the file has it. */
export interface Node extends Span {
  /** A reference stands for a value that is written elsewhere. */
  type: "table" | "list" | "scalar" | "reference";
  value: Value;
  entries: Entry[];
  /** Laid out by lines, not between brackets. */
  isBlock?: boolean;
}

export interface Entry extends Span {
  /** None for an item of a list, and several for a dotted key of TOML. */
  keys: string[];
  node: Node;
  /** The offset of the comma after it. */
  comma?: number | undefined;
  /** The offset of the colon after its key. */
  colon?: number | undefined;
}

/** Edits the entries of one table or list. */
export interface Collection {
  append(keys: string[], value: Value, around: Surroundings): Change;
  remove(index: number, around: Surroundings): Change;
  revive?(grave: Grave): Change;
  tidy?(note: Note, around: Surroundings): Change | undefined;
}

/** The deepest node on the way to a path. */
export interface Place {
  node: Node;
  path: string[];
  /** Missing for the root. */
  within?: { place: Place; index: number; entry: Entry };
}

/** Of two entries with one key, the later counts. */
const indexOf = memoized(
  (node: Node) => new Map(node.entries.map(({ keys }, index) => [pathKey(keys), index])),
);

export function locate(root: Node, path: string[]): Place {
  let place: Place = { node: root, path: [] };
  for (let length = 1; length <= path.length && place.node.type === "table"; length++) {
    const index = indexOf(place.node).get(pathKey(path.slice(place.path.length, length)));
    const entry = index === undefined ? undefined : place.node.entries[index];
    if (entry)
      place = {
        node: entry.node,
        path: path.slice(0, length),
        within: { place, index: index as number, entry },
      };
  }
  return place;
}

export function scalar({ start, end }: Span, value: Value): Node {
  return { type: "scalar", start, end, value, entries: [] };
}

/** Gives each entry the comma that follows it. Both lists are in the order of the file. */
export function withCommas(entries: Entry[], commas: number[]): Entry[] {
  let next = 0;
  return entries.map((entry, index) => {
    while ((commas[next] ?? Infinity) < entry.end) next++;
    const comma = commas[next];
    return comma !== undefined && comma < (entries[index + 1]?.start ?? Infinity)
      ? { ...entry, comma }
      : entry;
  });
}
