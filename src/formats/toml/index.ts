import { must } from "#model/bug.ts";
import type { Value } from "#model/value.ts";
import { isTable, pathKey, prefixes, valueAt, type Table } from "../core/collections.ts";
import type { EditContext, Format, KeyOrItem, Landmark, Note, Put, TextChange } from "../core/document.ts";
import { FormatError, replacement } from "../core/document.ts";
import { treeLimit } from "../core/limits.ts";
import { lineNumber } from "../core/lines.ts";
import { tombstonesUnder } from "../core/tombstones.ts";
import type { BracketLayout } from "../tree/brackets.ts";
import { TreeDocument } from "../tree/document.ts";
import { itemOf, locate, treeParts, type Collection, type TreePlace } from "../tree/nodes.ts";
import { parseToml, type TomlFile } from "./parse.ts";
import { dottedKey, inline, Sections } from "./sections.ts";

class Toml extends TreeDocument {
  readonly lineRules = {};
  readonly #file: TomlFile;
  readonly #sections: Sections;

  constructor(text: string, eol: string, file: TomlFile) {
    super(text, eol, file.root);
    this.#file = file;
    this.#sections = new Sections(text, eol, file);
  }

  override landmarks(): Landmark[] {
    const edges = this.#file.sections
      .slice(1)
      .flatMap(({ path, header, last, isInList }): Landmark[] => [
        [`[${pathKey(path)}`, header.end],
        ...(isInList ? [[`]${pathKey(path)}`, last] as Landmark] : []),
      ]);
    return [...super.landmarks(), ...edges];
  }

  override replace(part: KeyOrItem, value: Value, { source }: EditContext): TextChange | undefined {
    const node = this.placeOfKey(part)?.node;
    return node && replacement(node, source ?? inline(value, this.text[node.start]));
  }

  override add(part: KeyOrItem, value: Value, context: EditContext): TextChange {
    if (!this.#isTopLevel(part)) return super.add(part, value, context);
    const list = prefixes(part.path.slice(0, -1))
      .flatMap((path) => this.#sections.at(path))
      .find(({ isInList }) => isInList);
    if (list) {
      const message = `${list.path.join(".")} is a list of tables: add a whole table to it`;
      throw new FormatError(message, lineNumber(this.text, list.header.start));
    }
    const found = valueAt(this.value, part.path);
    if (part.type === "key") return this.#sections.append(part.path, value, context);
    if (isTable(found)) throw this.wrongShape({ node: this.root, path: part.path }, "list");
    if (isTable(part.item)) return this.#sections.appendToList(part.path, itemOf(part, value) as Table);
    if (found !== undefined || tombstonesUnder(context.tombstones, part.path).length > 0) {
      throw new FormatError(`${part.path.join(".")} is a list of tables, so each item must be a table`);
    }
    const change = this.#sections.append(part.path, [itemOf(part, value)], context);
    const made: Note = { kind: "made", path: part.path, text: "" };
    return { ...change, lock: change.lock ?? pathKey(part.path), notes: [...(change.notes ?? []), made] };
  }

  override remove(part: KeyOrItem, context: EditContext): TextChange {
    if (!this.#isTopLevel(part)) return super.remove(part, context);
    if (part.type === "key") return this.#sections.removeTable(part.path);
    return this.#sections.removeFromList(part.path, must(this.indexOf(part), "the item to remove"), context);
  }

  override tidy(note: Note, context: EditContext): TextChange | undefined {
    return note.kind === "header" ? this.#sections.tidy(note, context) : super.tidy(note, context);
  }

  protected layout(): BracketLayout {
    const spell = (keys: string[], value: Value): string =>
      (keys.length > 0 ? `${dottedKey(keys)} = ` : "") + inline(value);
    return { eol: this.eol, step: "  ", space: " ", comment: "#", unfolds: false, spell };
  }

  protected override collectionOf(place: TreePlace): Collection {
    return place.node === this.root ? this.#sections : super.collectionOf(place);
  }

  /** Whether the part is outside every `key = value`. */
  #isTopLevel(part: KeyOrItem): boolean {
    return locate(this.root, part.path).node === this.root;
  }
}

function writable(puts: Put[]): Put[] {
  for (const { part, value } of puts) inline(part.type === "item" ? part.item : value);
  return puts;
}

export const toml: Format = {
  limit: treeLimit(2, 100_000),
  hasLines: true,
  set: (values) => writable(treeParts.set(values)),
  add: (values) => writable(treeParts.add(values)),
  parse: (text, eol) => new Toml(text, eol, parseToml(text)),
};
