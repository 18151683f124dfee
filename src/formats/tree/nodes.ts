import { canonicalJson, sameValue, type Value } from "../../model/value.ts";
import { isTable, memoized, pathKey, valueAt } from "../core/collections.ts";
import { itemPuts, keyPut, leaves, unwritable } from "../core/declared.ts";
import type { EditContext, Format, KeyOrItem, Note, Span, TextChange, Tombstone } from "../core/document.ts";
import { Exceptions } from "../core/verify.ts";

/** A value, and where the file has it. */
export interface TreeNode extends Span {
  /** A reference stands for a value that is written elsewhere. */
  type: "table" | "list" | "scalar" | "reference";
  value: Value;
  entries: NodeEntry[];
  /** Laid out by lines, not between brackets. */
  isBlock?: boolean;
}

export interface NodeEntry extends Span {
  /** None for an item of a list, and several for a dotted key of TOML. */
  keys: string[];
  node: TreeNode;
  /** The offset of the comma after it. */
  comma?: number | undefined;
  /** The offset of the colon after its key. */
  colon?: number | undefined;
}

/** Edits the entries of one table or list. */
export interface Collection {
  append(keys: string[], value: Value, context: EditContext): TextChange;
  remove(index: number, context: EditContext): TextChange;
  reinsert?(tombstone: Tombstone): TextChange;
  tidy?(note: Note, context: EditContext): TextChange | undefined;
}

/** The deepest node on the way to a path. */
export interface TreePlace {
  node: TreeNode;
  path: string[];
  /** Missing for the root. */
  within?: { place: TreePlace; index: number; entry: NodeEntry };
}

/** Of two entries with one key, the later counts. */
const indexOf = memoized(
  (node: TreeNode) => new Map(node.entries.map(({ keys }, index) => [pathKey(keys), index])),
);

export function locate(root: TreeNode, path: string[]): TreePlace {
  let place: TreePlace = { node: root, path: [] };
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

export function scalar({ start, end }: Span, value: Value): TreeNode {
  return { type: "scalar", start, end, value, entries: [] };
}

/** Gives each entry the comma that follows it. Both lists are in the order of the file. */
export function withCommas(entries: NodeEntry[], commas: number[]): NodeEntry[] {
  let next = 0;
  return entries.map((entry, index) => {
    while ((commas[next] ?? Infinity) < entry.end) next++;
    const comma = commas[next];
    return comma !== undefined && comma < (entries[index + 1]?.start ?? Infinity)
      ? { ...entry, comma }
      : entry;
  });
}

/** The queries that JSON, YAML and TOML all answer from the file's parsed value. */
export abstract class TreeValues {
  protected readonly value: Value;
  readonly #items = new WeakMap<Value[], Map<string, number>>();

  constructor(value: Value) {
    this.value = value;
  }

  read(part: KeyOrItem): Value | undefined {
    if (part.type === "key") return valueAt(this.value, part.path);
    return this.indexOf(part) === undefined ? undefined : true;
  }

  holds(part: KeyOrItem, value: Value): boolean {
    return sameValue(this.read(part), value);
  }

  meaning(path: string[]): Value | undefined {
    return valueAt(this.value, path);
  }

  topKeys(): string[] {
    return isTable(this.value) ? Object.keys(this.value) : [];
  }

  spelled(key: string): string[][] {
    const readings = readingsOf(this.value, key);
    const found = readings.filter((path) => valueAt(this.value, path) !== undefined);
    return found.length > 0 ? found : readings.slice(0, 1);
  }

  facts(except: KeyOrItem[]): string[] {
    const exceptions = new Exceptions(except);
    const walk = (value: Value, path: string[]): string[] => {
      if (exceptions.hasKey(path)) return [];
      const fact = (what: Value): string => pathKey(path) + canonicalJson(what);
      if (isEmpty(value)) return except.length === 0 || exceptions.hasPartIn(path) ? [] : [fact(value)];
      if (Array.isArray(value)) {
        return value.filter((item) => !exceptions.hasItem(path, item)).map((item) => fact([item]));
      }
      if (!isTable(value)) return [fact(value)];
      const names = Object.keys(value).toSorted();
      return names.flatMap((name) => walk(value[name] as Value, [...path, name]));
    };
    return walk(this.value, []);
  }

  /** The item's last place in its list. */
  protected indexOf(part: Extract<KeyOrItem, { type: "item" }>): number | undefined {
    const list = valueAt(this.value, part.path);
    if (!Array.isArray(list)) return undefined;
    const places = this.#items.get(list) ?? new Map(list.map((item, index) => [canonicalJson(item), index]));
    this.#items.set(list, places);
    return places.get(canonicalJson(part.item));
  }
}

function isEmpty(value: Value): boolean {
  return value === null || (typeof value === "object" && Object.keys(value).length === 0);
}

/** The ways to split a dotted key that match the file's keys as far as possible. The rest is split at every dot. */
function readingsOf(value: Value | undefined, key: string): string[][] {
  const names = isTable(value) ? Object.keys(value) : [];
  const readings = names.flatMap((name) => {
    if (name === key) return [[name]];
    if (!key.startsWith(`${name}.`)) return [];
    return readingsOf(valueAt(value, [name]), key.slice(name.length + 1)).map((rest) => [name, ...rest]);
  });
  return readings.length > 0 ? readings : [key.split(".")];
}

/** A number that a double would round, or that JSON lacks, is stored as its text. */
export function exactNumber(value: number | bigint): Value {
  const isExact = typeof value === "bigint" ? Number.isSafeInteger(Number(value)) : Number.isFinite(value);
  return isExact ? Number(value) : { $number: String(value) };
}

/** Deeper than any real file, and shallow enough for every walk of a value to fit on the stack. */
export const MAX_DEPTH = 200;

/** What a new part brings: its key's value, or a list of its one item. */
export function contentOf(part: KeyOrItem, value: Value): Value {
  return part.type === "key" ? value : [part.item];
}

/** The text of a value that JSON cannot hold, such as `{$number: "inf"}`. */
export function rawText(value: Value, kind: "$number" | "$date"): string | undefined {
  const text = isTable(value) && Object.keys(value).length === 1 ? value[kind] : undefined;
  return typeof text === "string" && /^[\w.:+-]+$/.test(text) ? text : undefined;
}

function checked(path: string[], value: Value): Value {
  if (typeof value === "number" && !Number.isFinite(value))
    throw unwritable(path, "it is not a finite number");
  if (Number.isInteger(value) && !Number.isSafeInteger(value)) {
    throw unwritable(path, "a number this large has already been rounded");
  }
  if (typeof value === "object" && value !== null)
    for (const inner of Object.values(value)) checked(path, inner);
  return value;
}

export const treeParts: Pick<Format, "set" | "add"> = {
  set: (values) => leaves(values).map(([path, value]) => keyPut(path, checked(path, value))),
  add: (values) => leaves(values).flatMap(([path, items]) => itemPuts(path, items, checked)),
};

/** Double-quotes the text, escaping each character that YAML or TOML forbids in a way that both accept. */
export function quotedString(text: string): string {
  return JSON.stringify(text).replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
