import { once } from "#model/once.ts";
import { sameValue, type Value } from "#model/value.ts";
import { listOf, nested, valueAt } from "../core/collections.ts";
import type { EditContext, Format, KeyOrItem, Note, Span, TextChange } from "../core/document.ts";
import { deletion, FormatError, insertion, NO_CHANGE, replacement } from "../core/document.ts";
import { treeLimit } from "../core/limits.ts";
import { indentAt, lineNumber } from "../core/lines.ts";
import type { BracketLayout } from "../tree/brackets.ts";
import { TreeDocument } from "../tree/document.ts";
import { locate, scalar, treeParts, type Collection, type TreeNode, type TreePlace } from "../tree/nodes.ts";
import { MERGE, parseYaml } from "./parse.ts";
import { afterColon, BlockCollection, flow, type YamlStyle } from "./write.ts";

class Yaml extends TreeDocument {
  readonly lineRules = {};
  /** Where a second document starts. */
  readonly #second: number | undefined;
  readonly #style = once(() => styleOf(this.text, this.eol, this.root));

  constructor(text: string, eol: string, documents: TreeNode[]) {
    super(text, eol, rootOf(text, documents));
    this.#second = documents[1]?.start;
  }

  override meaning(path: string[]): Value | undefined {
    return path.length === 0 ? (this.value ?? {}) : super.meaning(path);
  }

  override read(part: KeyOrItem): Value | undefined {
    if (this.#second === undefined) return super.read(part);
    const message = "it holds several documents, and a key cannot tell them apart: own the whole file";
    throw new FormatError(message, lineNumber(this.text, this.#second));
  }

  /** In block style the source starts at the colon, since a value may be on the key's line or below it. */
  override source(part: KeyOrItem): string | undefined {
    const span = this.#valueSpan(part);
    return span && this.text.slice(span.start, span.end);
  }

  override replace(part: KeyOrItem, value: Value, context: EditContext): TextChange | undefined {
    const [place, span] = [this.placeOfKey(part), this.#valueSpan(part)];
    if (!place?.within) return part.type === "key" ? this.#override(part, value, context) : undefined;
    const { node, within } = place;
    if (!span) return undefined;
    if (context.source !== undefined) return replacement(span, context.source);
    const isInline =
      !node.isBlock && node.end > node.start && !this.text.slice(span.start, node.start).includes("\n");
    if (isInline) return replacement(node, flow(value, this.text[node.start]));
    return replacement(span, afterColon(value, indentAt(this.text, within.entry.start), this.#style()));
  }

  override add(part: KeyOrItem, value: Value, context: EditContext): TextChange {
    const { node, path } = locate(this.root, part.path);
    const next = part.path.slice(0, path.length + 1);
    const isInherited =
      node.type === "table" && next.length > path.length && valueAt(this.value, next) !== undefined;
    if (isInherited) throw this.borrowed(next, node);
    return super.add(part, value, context);
  }

  override tidy(note: Note, context: EditContext): TextChange | undefined {
    if (note.kind !== "empty" && note.kind !== "override") return super.tidy(note, context);
    const place = this.placeOfKey({ type: "key", path: note.path });
    if (!place?.within) return NO_CHANGE;
    const { node, within } = place;
    if (note.kind === "empty")
      return node.start === node.end ? { splices: [insertion(node.end, note.text)] } : undefined;
    const merged = listOf(locate(within.place.node, [MERGE]).node.value);
    const inherited = merged
      .map((table) => valueAt(table, within.entry.keys))
      .find((each) => each !== undefined);
    return sameValue(inherited, node.value) ? this.removeEntry(place, context) : undefined;
  }

  untidy({ path, text }: Note): TextChange | undefined {
    const node = this.placeOfKey({ type: "key", path })?.node;
    const span = node && !node.isBlock && { start: node.start - 1, end: node.end };
    return span && this.text.slice(span.start, span.end) === text ? { splices: [deletion(span)] } : undefined;
  }

  protected layout(): BracketLayout {
    const spell = ([key, ...inner]: string[], value: Value): string =>
      (key === undefined ? "" : `${flow(key)}: `) + flow(nested(inner, value));
    return { eol: this.eol, step: this.#style().step, space: " ", comment: "#", unfolds: false, spell };
  }

  protected override fill(
    place: TreePlace,
    keys: string[],
    content: Value,
    context: EditContext,
  ): TextChange {
    if (place.node.end > place.node.start) return super.fill(place, keys, content, context);
    if (place.within && !place.within.place.node.isBlock)
      throw this.wrongShape(place, keys.length > 0 ? "table" : "list");
    const value = keys.length > 0 ? content : (listOf(content)[0] ?? null);
    return new BlockCollection(this.text, place, this.#style()).append(keys, value, context);
  }

  protected override collectionOf(place: TreePlace): Collection {
    return place.node.isBlock
      ? new BlockCollection(this.text, place, this.#style())
      : super.collectionOf(place);
  }

  /** A key that a table only inherits through `<<` is written out, which leaves the anchor alone. */
  #override(part: KeyOrItem, value: Value, context: EditContext): TextChange {
    const place = locate(this.root, part.path);
    if (place.node.type !== "table" || place.path.length + 1 < part.path.length)
      throw this.borrowed(part.path, place.node);
    const change = this.collection(place).append(part.path.slice(-1), value, context);
    return { ...change, notes: [...(change.notes ?? []), { kind: "override", path: part.path, text: "" }] };
  }

  #valueSpan(part: KeyOrItem): Span | undefined {
    const { node, within } = this.placeOfKey(part) ?? {};
    if (!node || within?.entry.colon === undefined) return undefined;
    if (within.place.node.isBlock) return { start: within.entry.colon + 1, end: node.end };
    return node.end > node.start ? node : undefined;
  }
}

function rootOf(text: string, documents: TreeNode[]): TreeNode {
  const [first, second] = documents;
  if (first && second)
    return scalar(
      first,
      documents.map(({ value }) => value),
    );
  const end = /^\.\.\.\s/m.exec(text)?.index ?? text.length;
  return first ?? scalar({ start: end, end }, null);
}

/** Copies the indentation of the file's first nested table and first nested list. */
function styleOf(text: string, eol: string, root: TreeNode): YamlStyle {
  const steps = new Map<TreeNode["type"], string>();
  const walk = ({ entries }: TreeNode): void => {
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
