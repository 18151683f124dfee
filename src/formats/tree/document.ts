import { must } from "../../model/bug.ts";
import type { Value } from "../../model/value.ts";
import { nested, pathKey, prefixes } from "../core/collections.ts";
import {
  NO_CHANGE,
  replacement,
  type EditContext,
  type FormatDocument,
  type KeyOrItem,
  type Landmark,
  type Note,
  type TextChange,
  type Tombstone,
} from "../core/document.ts";
import { FormatError } from "../core/editing.ts";
import { indentAt, lineNumber } from "../core/lines.ts";
import { startsWith } from "../core/parts.ts";
import { tombstonesUnder } from "../core/tombstones.ts";
import { Brackets, identityOf, type BracketLayout } from "./brackets.ts";
import { contentOf, locate, TreeValues, type Collection, type TreeNode, type TreePlace } from "./nodes.ts";

/** The edits of nested tables and lists that JSON, YAML and TOML have in common. */
export abstract class TreeDocument extends TreeValues implements FormatDocument {
  protected readonly text: string;
  protected readonly eol: string;
  protected readonly root: TreeNode;
  readonly #collections = new Map<TreeNode, Collection>();

  constructor(text: string, eol: string, root: TreeNode) {
    super(root.value);
    this.text = text;
    this.eol = eol;
    this.root = root;
  }

  protected abstract layout(): BracketLayout;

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
        keys.length > 0 || part.type === "key" ? content : part.item,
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
    const isEmpty = this.isBracketed(node)
      ? this.text.slice(node.start + 1, node.end - 1).trim() === ""
      : node.start === node.end;
    if (!isEmpty || tombstonesUnder(context.tombstones, note.path).length > 0) return undefined;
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
