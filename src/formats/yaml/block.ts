import type { Value } from "../../model/value.ts";
import { nested, pathKey } from "../core/collections.ts";
import { insertion, type Change, type Note, type Surroundings } from "../core/document.ts";
import { gravesUnder } from "../core/graves.ts";
import { indentAt, nextLine, lineStart, skipBlanks } from "../core/lines.ts";
import { lineRemoval } from "../keyed/settings.ts";
import type { Collection, Entry, Place } from "../tree/nodes.ts";
import { block, type Style } from "./spell.ts";

/** A table or a list that is laid out by indentation, or a key with nothing after it yet. */
export class Block implements Collection {
  readonly #text: string;
  readonly #place: Place;
  readonly #style: Style;

  constructor(text: string, place: Place, style: Style) {
    this.#text = text;
    this.#place = place;
    this.#style = style;
  }

  append(keys: string[], value: Value, { graves }: Surroundings): Change {
    const { node, path, within } = this.#place;
    const buried = gravesUnder(graves, path);
    const sibling = buried.find((grave) => grave.path.length <= path.length + 1)?.text;
    const step = keys.length > 0 ? this.#style.step : this.#style.listStep;
    const [first] = node.entries;
    const indent = first
      ? indentAt(this.#text, first.start)
      : sibling !== undefined
        ? indentAt(sibling, 0)
        : within
          ? indentAt(this.#text, within.entry.start) + step
          : "";
    const lines =
      block(keys.length > 0 ? nested(keys, value) : [value], indent, this.#style) + this.#style.eol;
    const end = first || within ? this.#pastComments(nextLine(this.#text, node.end), indent) : node.end;
    return { splices: [insertion(Math.max(end, buried.at(-1)?.at ?? 0), lines, path)], group: pathKey(path) };
  }

  remove(index: number, around: Surroundings): Change {
    const { node, path, within } = this.#place;
    const entry = node.entries[index] as Entry;
    const rest = skipBlanks(this.#text, entry.end);
    const comment = this.#text[rest] === "#" ? rest : undefined;
    const lines = {
      start: lineStart(this.#text, entry.start),
      end: nextLine(this.#text, entry.end),
      comment,
    };
    // Without its last entry, a table would read as null.
    const empty: Note = { kind: "empty", path, text: node.type === "list" ? " []" : " {}" };
    return {
      splices: [lineRemoval(this.#text, lines, around)],
      notes: around.isOriginal && within ? [empty] : [],
    };
  }

  /** Comments that are indented further belong to the entry above them. */
  #pastComments(from: number, indent: string): number {
    let at = from;
    while (
      this.#text[skipBlanks(this.#text, at)] === "#" &&
      indentAt(this.#text, at).length > indent.length
    ) {
      at = nextLine(this.#text, at);
    }
    return at;
  }
}
