import { once } from "../../model/once.ts";
import type { Value } from "../../model/value.ts";
import { firstIndex, pathKey } from "../core/collections.ts";
import { deletion, insertion } from "../core/document.ts";
import type { Change, Grave, Note, Splice, Surroundings } from "../core/document.ts";
import { gravesAlong } from "../core/graves.ts";
import { indentAt, lineStart, nextLine, skipBlanks, skipBlanksBack, startsLine } from "../core/lines.ts";
import { gapBefore, gapNote, mendGap } from "./gaps.ts";
import type { Collection, Entry, Node, Place } from "./nodes.ts";

/** How a format writes an entry between brackets. */
export interface Layout {
  eol: string;
  /** One level of indentation. */
  step: string;
  /** What follows a comma within a line. */
  space: string;
  /** What starts a comment that runs to the end of its line. */
  comment: string;
  /** Whether the first entry of an empty pair of brackets gets a line of its own. */
  unfolds: boolean;
  /** It is given the indentation of the entry's own line, if it gets one. */
  spell(keys: string[], value: Value, indent: string | undefined): string;
}

/** Entries between brackets, parted by commas: JSON, YAML's flow style, TOML's arrays and inline tables. */
export class Brackets implements Collection {
  readonly #text: string;
  readonly #node: Node;
  readonly #path: string[];
  readonly #layout: Layout;
  readonly #space = once(() => {
    const { start, end } = gapBefore(this.#node, 1);
    const found = this.#node.entries.length > 1 ? /^ *,( ?) *$/.exec(this.#text.slice(start, end)) : null;
    return found?.[1] ?? this.#layout.space;
  });

  constructor(text: string, { node, path }: Place, layout: Layout) {
    this.#text = text;
    this.#node = node;
    this.#path = path;
    this.#layout = layout;
  }

  append(keys: string[], value: Value, { graves }: Surroundings): Change {
    const { entries, end } = this.#node;
    const spell = (indent?: string): string => this.#layout.spell(keys, value, indent);
    const change = startsLine(this.#text, end - 1)
      ? this.#appendLine(spell, graves)
      : this.#appendInline(spell, graves);
    return { ...change, notes: [gapNote(this.#text, this.#node, this.#path, entries.length)] };
  }

  remove(index: number, around: Surroundings): Change {
    const { entries } = this.#node;
    const entry = entries[index] as Entry;
    const comma = entry.comma ?? entries[index - 1]?.comma;
    const splices = this.#removeLines(entry, around) ?? this.#removeInline(index);
    if (comma !== undefined && !splices.some(({ start, end }) => start <= comma && comma < end)) {
      splices.push(deletion({ start: comma, end: comma + 1 }));
    }
    const gaps = around.isOriginal ? [index, index + 1] : [];
    return { splices, notes: gaps.map((gap) => gapNote(this.#text, this.#node, this.#path, gap)) };
  }

  /** Puts an entry's text back, with the comma that it or its neighbour now needs. */
  revive(grave: Grave): Change {
    const { at, text, commaAt = text.length } = grave;
    const index = firstIndex(this.#node.entries, ({ end }) => end > at);
    const [previous, next] = [this.#node.entries[index - 1], this.#node.entries[index]];
    // The neighbour's comma may stand on the far side of the grave, and then serves this entry instead.
    const needsOneBefore = previous !== undefined && (previous.comma ?? at) >= at;
    const comma = !needsOneBefore && (previous ?? next) ? "," : "";
    const isInline = !text.endsWith("\n");
    const before = isInline && previous && /\S/.test(this.#text[at - 1] ?? "") ? this.#space() : "";
    const after = isInline && next?.start === at ? this.#space() : "";
    const entry = before + text.slice(0, commaAt) + comma + text.slice(commaAt) + after;
    const splices: Splice[] = [{ ...insertion(at, entry), revives: grave }];
    if (needsOneBefore) splices.unshift(insertion(previous.end, ","));
    return comma ? { splices, group: "revived" } : { splices, lock: `${pathKey(this.#path)} ${index}` };
  }

  tidy(note: Note, { graves }: Surroundings): Change | undefined {
    return mendGap(this.#text, this.#node, note, graves);
  }

  #appendLine(spell: (indent: string) => string, graves: readonly Grave[]): Change {
    const [text, last, { eol, step }] = [this.#text, this.#node.entries.at(-1), this.#layout];
    const at = lineStart(text, this.#node.end - 1);
    const indent =
      last && startsLine(text, last.start) ? indentAt(text, last.start) : indentAt(text, at) + step;
    const entry = indent + spell(indent);
    const group = pathKey(this.#path);
    if (!last) return { splices: [insertion(at, entry + eol)] };
    if (last.comma !== undefined) return { splices: [insertion(at, `${entry},${eol}`)], group };
    const isPlain =
      text.slice(last.end, at) === eol && gravesAlong(graves, { start: last.end, end: at - 1 }).length === 0;
    // As one insertion, any number of entries can be added to one parse.
    if (isPlain) return { splices: [insertion(last.end, `,${eol}${entry}`)], group };
    return { splices: [insertion(last.end, ","), insertion(at, entry + eol)] };
  }

  #appendInline(spell: (indent?: string) => string, graves: readonly Grave[]): Change {
    const [last, group] = [this.#node.entries.at(-1), pathKey(this.#path)];
    if (last?.comma !== undefined)
      return { splices: [insertion(last.comma + 1, `${this.#space()}${spell()},`)], group };
    if (last) return { splices: [insertion(last.end, `,${this.#space()}${spell()}`)], group };
    const inside = gapBefore(this.#node, 0);
    const { eol, step, unfolds } = this.#layout;
    const isBlank =
      this.#text.slice(inside.start, inside.end).trim() === "" && gravesAlong(graves, inside).length === 0;
    if (!unfolds || !isBlank) return { splices: [insertion(inside.start, spell())] };
    const outer = indentAt(this.#text, inside.start);
    return { splices: [{ ...inside, text: eol + outer + step + spell(outer + step) + eol + outer }] };
  }

  /** Undefined where the entry shares its lines with something that must stay. */
  #removeLines(entry: Entry, { graves, isOriginal }: Surroundings): Splice[] | undefined {
    const [text, end] = [this.#text, this.#endWithComma(entry)];
    const rest = skipBlanks(text, end);
    const isLast =
      /[\r\n]/.test(text[rest] ?? "") || (isOriginal && text.startsWith(this.#layout.comment, rest));
    if (!isLast || !startsLine(text, entry.start)) return undefined;
    const lines = { start: lineStart(text, entry.start), end: nextLine(text, rest) };
    const buried = gravesAlong(graves, { start: lines.start, end: lines.end - 1 });
    if (buried.some((grave) => !grave.text.endsWith("\n"))) return undefined;
    const head = text.slice(lines.start, entry.end);
    return [
      { ...deletion(lines, "part"), kept: { text: head + text.slice(end, lines.end), commaAt: head.length } },
    ];
  }

  #removeInline(index: number): Splice[] {
    const text = this.#text;
    const entry = this.#node.entries[index] as Entry;
    const isLeading = index === 0 || startsLine(text, entry.start);
    const end = this.#endWithComma(entry);
    const isFollowed = skipBlanks(text, end) === this.#node.entries[index + 1]?.start;
    const before = { start: isLeading ? entry.start : skipBlanksBack(text, entry.start), end: entry.start };
    const after = { start: entry.end, end: isLeading && isFollowed ? skipBlanks(text, end) : end };
    return [deletion(before), deletion(entry, "part"), deletion(after)].filter(
      (span) => span.end > span.start,
    );
  }

  #endWithComma({ end, comma }: Entry): number {
    return comma === skipBlanks(this.#text, end) ? comma + 1 : end;
  }
}
