import { must } from "#model/bug.ts";
import { canonicalJson, sameValue, type Value } from "#model/value.ts";
import { isTable, nested, pathKey, prefixes, valueAt } from "../core/collections.ts";
import {
  type EditContext,
  type FormatDocument,
  FormatError,
  type KeyOrItem,
  type Landmark,
  NO_CHANGE,
  type Note,
  replacement,
  type TextChange,
  type Tombstone,
} from "../core/document.ts";
import { indentAt, lineNumber } from "../core/lines.ts";
import { startsWith } from "../core/parts.ts";
import { tombstonesUnder } from "../core/tombstones.ts";
import { Exceptions } from "../core/verify.ts";
import { Brackets, identityOf, type BracketLayout } from "./brackets.ts";
import {
  type Collection,
  contentOf,
  itemOf,
  locate,
  type TreeNode,
  type TreePlace,
  wholeFloat,
  withPlainNumbers,
} from "./nodes.ts";

/** The queries and edits of nested tables and lists that JSON, YAML and TOML have in common. */
export abstract class TreeDocument implements FormatDocument {
  protected readonly text: string;
  protected readonly eol: string;
  protected readonly root: TreeNode;
  protected readonly value: Value;
  readonly #items = new WeakMap<Value[], Map<string, number>>();
  readonly #collections = new Map<TreeNode, Collection>();

  constructor(text: string, eol: string, root: TreeNode) {
    this.value = root.value;
    this.text = text;
    this.eol = eol;
    this.root = root;
  }

  protected abstract layout(): BracketLayout;

  read(part: KeyOrItem): Value | undefined {
    if (part.type === "key") return valueAt(this.value, part.path);
    return this.indexOf(part) === undefined ? undefined : true;
  }

  holds(part: KeyOrItem, value: Value): boolean {
    if (part.type === "item") return this.read(part) !== undefined;
    const node = this.placeOfKey(part)?.node;
    return sameValue(this.read(part), withPlainNumbers(value)) && (!node || this.#hasFloats(node, value));
  }

  /** Whether each number that is declared as a float is written as one. */
  #hasFloats(node: TreeNode, value: Value | undefined): boolean {
    if (typeof value !== "object" || value === null) return true;
    if (wholeFloat(value) !== undefined) return !/^[-+\d_]+$/.test(this.text.slice(node.start, node.end));
    return node.entries.every((entry, index) =>
      this.#hasFloats(entry.node, Array.isArray(value) ? value[index] : valueAt(value, entry.keys)),
    );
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

  landmarks(): Landmark[] {
    const landmarks: Landmark[] = [];
    const walk = (node: TreeNode, name: string): void => {
      if (this.isBracketed(node)) landmarks.push([`${name}(`, node.start + 1]);
      for (const entry of node.entries) {
        const inner = name + identityOf(entry);
        if (entry.colon !== undefined) landmarks.push([`${inner}:`, entry.colon + 1]);
        if (entry.keys.length > 0) walk(entry.node, inner);
        landmarks.push([inner, entry.end]);
      }
    };
    walk(this.root, "");
    return landmarks;
  }

  source(part: KeyOrItem): string | undefined {
    const node = this.placeOfKey(part)?.node;
    return node && this.text.slice(node.start, node.end);
  }

  replace(part: KeyOrItem, value: Value, { source }: EditContext): TextChange | undefined {
    const node = this.placeOfKey(part)?.node;
    if (!node) return undefined;
    const isFolded = node.entries.length > 0 && this.text.slice(node.start, node.end).includes("\n");
    const indent = isFolded ? indentAt(this.text, node.start) : undefined;
    return replacement(node, source ?? this.layout().spell([], value, indent));
  }

  add(part: KeyOrItem, value: Value, context: EditContext): TextChange {
    const place = locate(this.root, part.path);
    const { node, path } = place;
    const keys = part.path.slice(path.length);
    const made = prefixes(part.type === "item" ? part.path : part.path.slice(0, -1)).slice(path.length + 1);
    const wanted = keys.length > 0 ? "table" : "list";
    const content = contentOf(part, value);
    let change: TextChange;
    if (node.type === "scalar" && node.value === null) change = this.fill(place, keys, content, context);
    else if (node.type !== wanted) throw this.wrongShape(place, wanted);
    else
      change = this.collection(place).append(
        keys,
        keys.length > 0 || part.type === "key" ? content : itemOf(part, value),
        context,
      );
    const notes = made.map((each): Note => ({ kind: "made", path: each, text: "" }));
    return { lock: made[0] && pathKey(made[0]), ...change, notes: [...(change.notes ?? []), ...notes] };
  }

  remove(part: KeyOrItem, context: EditContext): TextChange {
    const place = locate(this.root, part.path);
    const isWritten = place.path.length === part.path.length;
    if (isWritten && part.type === "key" && place.within) return this.removeEntry(place, context);
    if (isWritten && part.type === "item" && place.node.type === "list") {
      return this.collection(place).remove(must(this.indexOf(part), "the item to remove"), context);
    }
    const keys = part.path.slice(place.path.length);
    const dotted = place.node.entries.findIndex((entry) => startsWith(entry.keys, keys));
    if (dotted === -1) throw this.borrowed(part.path, place.node);
    return this.collection(place).remove(dotted, context);
  }

  reinsert(part: KeyOrItem, tombstone: Tombstone): TextChange | undefined {
    const place = locate(this.root, part.type === "item" ? part.path : part.path.slice(0, -1));
    if (!this.isBracketed(place.node)) return undefined;
    if (tombstone.at <= place.node.start || tombstone.at >= place.node.end)
      throw new FormatError("its place is gone");
    return this.collection(place).reinsert?.(tombstone);
  }

  tidy(note: Note, context: EditContext): TextChange | undefined {
    const place = locate(this.root, note.path);
    const { node } = place;
    if (place.path.length < note.path.length) return NO_CHANGE;
    if (note.kind === "gap")
      return this.isBracketed(node) ? this.collection(place).tidy?.(note, context) : NO_CHANGE;
    const isBlank = this.isBracketed(node)
      ? this.text.slice(node.start + 1, node.end - 1).trim() === ""
      : node.start === node.end;
    if (!isBlank || tombstonesUnder(context.tombstones, note.path).length > 0) return undefined;
    return note.text === "" ? this.removeEntry(place, context) : replacement(node, note.text);
  }

  /** Puts a table or a list where the file has null. */
  protected fill(
    { node, path }: TreePlace,
    keys: string[],
    content: Value,
    _around: EditContext,
  ): TextChange {
    const text = this.layout().spell([], nested(keys, content), undefined);
    return {
      ...replacement(node, text),
      notes: [{ kind: "made", path, text: this.text.slice(node.start, node.end) }],
    };
  }

  protected removeEntry({ within }: TreePlace, context: EditContext): TextChange {
    return within ? this.collection(within.place).remove(within.index, context) : NO_CHANGE;
  }

  protected collection(place: TreePlace): Collection {
    const collection = this.#collections.get(place.node) ?? this.collectionOf(place);
    this.#collections.set(place.node, collection);
    return collection;
  }

  protected collectionOf(place: TreePlace): Collection {
    return new Brackets(this.text, place, this.layout());
  }

  protected placeOfKey(part: KeyOrItem): TreePlace | undefined {
    const place = locate(this.root, part.path);
    return part.type === "key" && place.path.length === part.path.length ? place : undefined;
  }

  /** The item's last place in its list. */
  protected indexOf(part: Extract<KeyOrItem, { type: "item" }>): number | undefined {
    const list = valueAt(this.value, part.path);
    if (!Array.isArray(list)) return undefined;
    const places = this.#items.get(list) ?? new Map(list.map((item, index) => [canonicalJson(item), index]));
    this.#items.set(list, places);
    return places.get(canonicalJson(part.item));
  }

  protected isBracketed({ type, isBlock }: TreeNode): boolean {
    return (type === "table" || type === "list") && !isBlock;
  }

  protected wrongShape({ node, path }: TreePlace, wanted: "table" | "list"): FormatError {
    if (node.type === "reference") return this.borrowed(path, node);
    const message = `${path.join(".") || "the file"} is not a ${wanted}, so nothing can be put in it`;
    return new FormatError(message, lineNumber(this.text, node.start));
  }

  protected borrowed(path: string[], near: TreeNode): FormatError {
    const message = `${path.join(".")} comes from an alias, so an edit would change its anchor too: write it out by hand`;
    return new FormatError(message, lineNumber(this.text, near.start));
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
