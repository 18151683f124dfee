import { once } from "../../model/once.ts";
import { sameValue, type Value } from "../../model/value.ts";
import { listOf, nested, valueAt } from "../core/collections.ts";
import { deletion, insertion, NO_CHANGE, replacement } from "../core/document.ts";
import type { Change, Format, Member, Note, Span, Surroundings } from "../core/document.ts";
import { treeLimit } from "../core/limits.ts";
import { indentAt, lineNumber } from "../core/lines.ts";
import { FormatError } from "../editing.ts";
import type { Layout } from "../tree/brackets.ts";
import { TreeDocument } from "../tree/document.ts";
import { locate, scalar, type Collection, type Node, type Place } from "../tree/nodes.ts";
import { treeParts } from "../tree/values.ts";
import { Block } from "./block.ts";
import { MERGE, parseYaml } from "./parse.ts";
import { afterColon, flow, type Style } from "./spell.ts";

class Yaml extends TreeDocument {
  readonly lineRules = {};
  /** Where a second document starts. */
  readonly #second: number | undefined;
  readonly #style = once(() => styleOf(this.text, this.eol, this.root));

  constructor(text: string, eol: string, documents: Node[]) {
    super(text, eol, rootOf(text, documents));
    this.#second = documents[1]?.start;
  }

  override meaning(path: string[]): Value | undefined {
    return path.length === 0 ? (this.value ?? {}) : super.meaning(path);
  }

  override read(part: Member): Value | undefined {
    if (this.#second === undefined) return super.read(part);
    const message = "it holds several documents, and a key cannot tell them apart: own the whole file";
    throw new FormatError(message, lineNumber(this.text, this.#second));
  }

  /** In a block it starts at the colon, since a value may be on the key's line or below it. */
  override source(part: Member): string | undefined {
    const span = this.#valueSpan(part);
    return span && this.text.slice(span.start, span.end);
  }

  override replace(part: Member, value: Value, around: Surroundings): Change | undefined {
    const [place, span] = [this.placeOfKey(part), this.#valueSpan(part)];
    if (!place?.within) return part.type === "key" ? this.#override(part, value, around) : undefined;
    const { node, within } = place;
    if (!span) return undefined;
    if (around.source !== undefined) return replacement(span, around.source);
    const isInline =
      !node.isBlock && node.end > node.start && !this.text.slice(span.start, node.start).includes("\n");
    if (isInline) return replacement(node, flow(value, this.text[node.start]));
    return replacement(span, afterColon(value, indentAt(this.text, within.entry.start), this.#style()));
  }

  override add(part: Member, value: Value, around: Surroundings): Change {
    const { node, path } = locate(this.root, part.path);
    const next = part.path.slice(0, path.length + 1);
    const isInherited =
      node.type === "table" && next.length > path.length && valueAt(this.value, next) !== undefined;
    if (isInherited) throw this.borrowed(next, node);
    return super.add(part, value, around);
  }

  override tidy(note: Note, around: Surroundings): Change | undefined {
    if (note.kind !== "empty" && note.kind !== "override") return super.tidy(note, around);
    const place = this.placeOfKey({ type: "key", path: note.path });
    if (!place?.within) return NO_CHANGE;
    const { node, within } = place;
    if (note.kind === "empty")
      return node.start === node.end ? { splices: [insertion(node.end, note.text)] } : undefined;
    const merged = listOf(locate(within.place.node, [MERGE]).node.value);
    const inherited = merged
      .map((table) => valueAt(table, within.entry.keys))
      .find((each) => each !== undefined);
    return sameValue(inherited, node.value) ? this.removeEntry(place, around) : undefined;
  }

  untidy({ path, text }: Note): Change | undefined {
    const node = this.placeOfKey({ type: "key", path })?.node;
    const span = node && !node.isBlock && { start: node.start - 1, end: node.end };
    return span && this.text.slice(span.start, span.end) === text ? { splices: [deletion(span)] } : undefined;
  }

  protected layout(): Layout {
    const spell = ([key, ...inner]: string[], value: Value): string =>
      (key === undefined ? "" : `${flow(key)}: `) + flow(nested(inner, value));
    return { eol: this.eol, step: this.#style().step, space: " ", comment: "#", unfolds: false, spell };
  }

  protected override fill(place: Place, keys: string[], content: Value, around: Surroundings): Change {
    if (place.node.end > place.node.start) return super.fill(place, keys, content, around);
    if (place.within && !place.within.place.node.isBlock)
      throw this.wrongShape(place, keys.length > 0 ? "table" : "list");
    const value = keys.length > 0 ? content : (listOf(content)[0] ?? null);
    return new Block(this.text, place, this.#style()).append(keys, value, around);
  }

  protected override collectionOf(place: Place): Collection {
    return place.node.isBlock ? new Block(this.text, place, this.#style()) : super.collectionOf(place);
  }

  /** A key that a table only inherits through `<<` is written out, which leaves the anchor alone. */
  #override(part: Member, value: Value, around: Surroundings): Change {
    const place = locate(this.root, part.path);
    if (place.node.type !== "table" || place.path.length + 1 < part.path.length)
      throw this.borrowed(part.path, place.node);
    const change = this.collection(place).append(part.path.slice(-1), value, around);
    return { ...change, notes: [...(change.notes ?? []), { kind: "override", path: part.path, text: "" }] };
  }

  #valueSpan(part: Member): Span | undefined {
    const { node, within } = this.placeOfKey(part) ?? {};
    if (!node || within?.entry.colon === undefined) return undefined;
    if (within.place.node.isBlock) return { start: within.entry.colon + 1, end: node.end };
    return node.end > node.start ? node : undefined;
  }
}

function rootOf(text: string, documents: Node[]): Node {
  const [first, second] = documents;
  if (first && second)
    return scalar(
      first,
      documents.map(({ value }) => value),
    );
  const end = /^\.\.\.\s/m.exec(text)?.index ?? text.length;
  return first ?? scalar({ start: end, end }, null);
}

/** Follows the first nested table and the first nested list of the file. */
function styleOf(text: string, eol: string, root: Node): Style {
  const steps = new Map<Node["type"], string>();
  const walk = ({ entries }: Node): void => {
    for (const { start, node } of entries) {
      if (!node.isBlock || !node.entries[0]) continue;
      const step = indentAt(text, node.entries[0].start).slice(indentAt(text, start).length);
      if (!steps.has(node.type)) steps.set(node.type, step);
      if (node.type === "table") walk(node);
    }
  };
  walk(root);
  const step = steps.get("table") || "  ";
  return { eol, step, listStep: steps.get("list") ?? step };
}

export const yaml: Format = {
  ...treeParts,
  limit: treeLimit(8, 150_000, /[\n,[\]{}"'&*!]|[-?:] /g),
  hasLines: true,
  parse: (text, eol) => new Yaml(text, eol, text === "" ? [] : parseYaml(text)),
};
