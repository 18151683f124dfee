import type { Value } from "../../model/value.ts";
import { nested, pathKey, prefixes } from "../core/collections.ts";
import { NO_CHANGE, replacement } from "../core/document.ts";
import type { Change, Document, Grave, Landmark, Member, Note, Surroundings } from "../core/document.ts";
import { gravesUnder } from "../core/graves.ts";
import { indentAt, lineNumber } from "../core/lines.ts";
import { FormatError } from "../editing.ts";
import { startsWith } from "../parts.ts";
import { Brackets, type Layout } from "./brackets.ts";
import { identityOf } from "./gaps.ts";
import { locate, type Collection, type Node, type Place } from "./nodes.ts";
import { contentOf, TreeValues } from "./values.ts";

/** The edits of nested tables and lists that JSON, YAML and TOML have in common. */
export abstract class TreeDocument extends TreeValues implements Document {
  protected readonly text: string;
  protected readonly eol: string;
  protected readonly root: Node;
  readonly #collections = new Map<Node, Collection>();

  constructor(text: string, eol: string, root: Node) {
    super(root.value);
    this.text = text;
    this.eol = eol;
    this.root = root;
  }

  protected abstract layout(): Layout;

  landmarks(): Landmark[] {
    const landmarks: Landmark[] = [];
    const walk = (node: Node, name: string): void => {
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

  source(part: Member): string | undefined {
    const node = this.placeOfKey(part)?.node;
    return node && this.text.slice(node.start, node.end);
  }

  replace(part: Member, value: Value, { source }: Surroundings): Change | undefined {
    const node = this.placeOfKey(part)?.node;
    if (!node) return undefined;
    const isFolded = node.entries.length > 0 && this.text.slice(node.start, node.end).includes("\n");
    const indent = isFolded ? indentAt(this.text, node.start) : undefined;
    return replacement(node, source ?? this.layout().spell([], value, indent));
  }

  add(part: Member, value: Value, around: Surroundings): Change {
    const place = locate(this.root, part.path);
    const { node, path } = place;
    const keys = part.path.slice(path.length);
    const made = prefixes(part.type === "item" ? part.path : part.path.slice(0, -1)).slice(path.length + 1);
    const wanted = keys.length > 0 ? "table" : "list";
    const content = contentOf(part, value);
    let change: Change;
    if (node.type === "scalar" && node.value === null) change = this.fill(place, keys, content, around);
    else if (node.type !== wanted) throw this.wrongShape(place, wanted);
    else
      change = this.collection(place).append(
        keys,
        keys.length > 0 || part.type === "key" ? content : part.item,
        around,
      );
    const notes = made.map((each): Note => ({ kind: "made", path: each, text: "" }));
    return { lock: made[0] && pathKey(made[0]), ...change, notes: [...(change.notes ?? []), ...notes] };
  }

  remove(part: Member, around: Surroundings): Change {
    const place = locate(this.root, part.path);
    const isWritten = place.path.length === part.path.length;
    if (isWritten && part.type === "key" && place.within) return this.removeEntry(place, around);
    if (isWritten && part.type === "item" && place.node.type === "list") {
      return this.collection(place).remove(this.indexOf(part) ?? 0, around);
    }
    const keys = part.path.slice(place.path.length);
    const dotted = place.node.entries.findIndex((entry) => startsWith(entry.keys, keys));
    if (dotted === -1) throw this.borrowed(part.path, place.node);
    return this.collection(place).remove(dotted, around);
  }

  revive(part: Member, grave: Grave): Change | undefined {
    const place = locate(this.root, part.type === "item" ? part.path : part.path.slice(0, -1));
    if (!this.isBracketed(place.node)) return undefined;
    if (grave.at <= place.node.start || grave.at >= place.node.end)
      throw new FormatError("its place is gone");
    return this.collection(place).revive?.(grave);
  }

  tidy(note: Note, around: Surroundings): Change | undefined {
    const place = locate(this.root, note.path);
    const { node } = place;
    if (place.path.length < note.path.length) return NO_CHANGE;
    if (note.kind === "gap")
      return this.isBracketed(node) ? this.collection(place).tidy?.(note, around) : NO_CHANGE;
    const isEmpty = this.isBracketed(node)
      ? this.text.slice(node.start + 1, node.end - 1).trim() === ""
      : node.start === node.end;
    if (!isEmpty || gravesUnder(around.graves, note.path).length > 0) return undefined;
    return note.text === "" ? this.removeEntry(place, around) : replacement(node, note.text);
  }

  /** Puts a table or a list where the file has null. */
  protected fill({ node, path }: Place, keys: string[], content: Value, _around: Surroundings): Change {
    const text = this.layout().spell([], nested(keys, content), undefined);
    return {
      ...replacement(node, text),
      notes: [{ kind: "made", path, text: this.text.slice(node.start, node.end) }],
    };
  }

  protected removeEntry({ within }: Place, around: Surroundings): Change {
    return within ? this.collection(within.place).remove(within.index, around) : NO_CHANGE;
  }

  protected collection(place: Place): Collection {
    const collection = this.#collections.get(place.node) ?? this.collectionOf(place);
    this.#collections.set(place.node, collection);
    return collection;
  }

  protected collectionOf(place: Place): Collection {
    return new Brackets(this.text, place, this.layout());
  }

  protected placeOfKey(part: Member): Place | undefined {
    const place = locate(this.root, part.path);
    return part.type === "key" && place.path.length === part.path.length ? place : undefined;
  }

  protected isBracketed({ type, isBlock }: Node): boolean {
    return (type === "table" || type === "list") && !isBlock;
  }

  protected wrongShape({ node, path }: Place, wanted: "table" | "list"): FormatError {
    if (node.type === "reference") return this.borrowed(path, node);
    const message = `${path.join(".") || "the file"} is not a ${wanted}, so nothing can be put in it`;
    return new FormatError(message, lineNumber(this.text, node.start));
  }

  protected borrowed(path: string[], near: Node): FormatError {
    const message = `${path.join(".")} comes from an alias, so an edit would change its anchor too: write it out by hand`;
    return new FormatError(message, lineNumber(this.text, near.start));
  }
}
