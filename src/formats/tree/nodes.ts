import { sameValue, type Value } from "#model/value.ts";
import { isTable, memoized, pathKey } from "../core/collections.ts";
import { itemPuts, keyPut, leaves, unwritable } from "../core/declared.ts";
import type {
  EditContext,
  Format,
  KeyOrItem,
  Note,
  Put,
  Span,
  TextChange,
  Tombstone,
} from "../core/document.ts";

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
  comma?: number;
  /** The offset of the colon after its key. */
  colon?: number;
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

/** A number that a double would round, or that JSON lacks, is stored as its text. */
export function exactNumber(value: number | bigint): Value {
  const isExact = typeof value === "bigint" ? Number.isSafeInteger(Number(value)) : Number.isFinite(value);
  return isExact ? Number(value) : { $number: String(value) };
}

/** Deeper than any real file, and shallow enough for every walk of a value to fit on the stack. */
export const MAX_DEPTH = 200;

/** What a new part brings: its key's value, or a list of its one item. */
export function contentOf(part: KeyOrItem, value: Value): Value {
  return part.type === "key" ? value : [itemOf(part, value)];
}

export function itemOf({ item }: { item: Value }, value: Value): Value {
  return value === true ? item : value;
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

/** A declared `1.0`, which comes as `{$number: "1.0"}` because JSON cannot tell it from `1`. */
export function wholeFloat(value: Value): number | undefined {
  const text = rawText(value, "$number") ?? "";
  return /^-?\d+\.0$/.test(text) ? Number(text) : undefined;
}

/** The value as it reads back from a file. */
export function withPlainNumbers(value: Value): Value {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(withPlainNumbers);
  const members = Object.entries(value).map(([key, member]) => [key, withPlainNumbers(member)] as const);
  return wholeFloat(value) ?? Object.fromEntries(members);
}

const isNumber = (value: Value): boolean => wholeFloat(value) !== undefined;

/** An item is known by how it reads back. If it is spelled in another way, the put's value has that spelling. */
function itemPut({ part }: Put): Put {
  const { path, item } = part as Extract<KeyOrItem, { type: "item" }>;
  const plain = withPlainNumbers(item);
  return { part: { type: "item", path, item: plain }, value: sameValue(plain, item) ? true : item };
}

export const treeParts: Pick<Format, "set" | "add"> = {
  set: (values) => leaves(values, isNumber).map(([path, value]) => keyPut(path, checked(path, value))),
  add: (values) =>
    leaves(values, isNumber)
      .flatMap(([path, items]) => itemPuts(path, isNumber(items) ? [items] : items, checked))
      .map(itemPut),
};

/** Double-quotes the text, escaping each character that YAML or TOML forbids in a way that both accept. */
export function quotedString(text: string): string {
  return JSON.stringify(text).replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
