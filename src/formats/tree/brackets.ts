import { pathKey } from "../core/collections.ts";
import { deletion, insertion } from "../core/document.ts";
import type { Change, Grave, Note, Span, Splice, Surroundings } from "../core/document.ts";
import {
  beforeLineEnd,
  indentAt,
  lineStart,
  nextLine,
  skipBlanks,
  skipBlanksBack,
  startsLine,
} from "../core/lines.ts";
import { gravesInside } from "../core/splicing.ts";

export interface Entry extends Span {
  /** The offset of the comma after it. */
  comma?: number | undefined;
}

/** How a new entry is laid out. */
export interface Layout {
  eol: string;
  /** One level of indentation. */
  step: string;
  /** What follows a comma within a line. */
  space: string;
  /** Whether the first entry of an empty pair of brackets gets a line of its own. */
  unfolds: boolean;
}

/** Entries between brackets, parted by commas: JSON, YAML's flow style, TOML's arrays and inline tables. */
export class Brackets {
  readonly #text: string;
  readonly #path: string[];
  readonly #inside: Span;
  readonly #entries: Entry[];

  constructor(text: string, path: string[], { start, end }: Span, entries: Entry[]) {
    this.#text = text;
    this.#path = path;
    this.#inside = { start: start + 1, end: end - 1 };
    this.#entries = entries;
  }

  /** `spell` is given the indentation of the entry's own line, if it gets one. */
  append(spell: (indent: string | undefined) => string, layout: Layout, { graves }: Surroundings): Change {
    const [text, close, last] = [this.#text, this.#inside.end, this.#entries.at(-1)];
    const buried = gravesInside(graves, { start: (last?.end ?? this.#inside.start) - 1, end: close + 1 });
    const hasOwnLines = startsLine(text, close);
    if (!last && !hasOwnLines && layout.unfolds && buried.length === 0 && this.#isBlank()) {
      return this.#unfold(spell, layout);
    }
    const trailing = last?.comma === undefined ? "" : ",";
    const indent =
      last && startsLine(text, last.start) ? indentAt(text, last.start) : indentAt(text, close) + layout.step;
    const entry = hasOwnLines
      ? insertion(lineStart(text, close), indent + spell(indent) + trailing + layout.eol)
      : insertion(
          Math.max(skipBlanksBack(text, close), buried.at(-1)?.at ?? 0),
          (last ? this.#space(layout) : "") + spell(undefined) + trailing,
          [],
        );
    if (!last) return { splices: [entry] };
    const group = pathKey(this.#path);
    if (trailing) return { splices: [entry], group };
    // As one insertion, any number of entries can be added to one parse.
    const between = text.slice(last.end, entry.start);
    if (buried.length > 0 || between !== (hasOwnLines ? layout.eol : "")) {
      return { splices: [insertion(last.end, ","), entry] };
    }
    const joined = `,${between}${entry.text.slice(0, entry.text.length - between.length)}`;
    return { splices: [insertion(last.end, joined)], group };
  }

  remove(index: number, { graves, isOriginal }: Surroundings): Change {
    const entry = this.#entries[index] as Entry;
    const holder = entry.comma === undefined ? index - 1 : index;
    const { comma, end = 0 } = this.#entries[holder] ?? {};
    const notes: Note[] = [];
    if (comma !== undefined && comma > end) {
      notes.push({
        kind: "comma",
        path: this.#path,
        member: this.#name(holder),
        text: this.#text.slice(end, comma),
      });
    }
    if (this.#entries.at(-1)?.comma !== undefined && (isOriginal || graves.length > 0)) {
      notes.push({ kind: "trailing-comma", path: this.#path, text: "" });
    }
    const span = this.#extent(index, graves, isOriginal === true);
    if (comma === undefined) return { splices: [deletion(span, "part")], notes };
    const commaGone = deletion({ start: comma, end: comma + 1 });
    if (comma < span.start || comma >= span.end)
      return { splices: [deletion(span, "part"), commaGone], notes };
    const before = deletion({ start: span.start, end: comma }, "part");
    const after = deletion({ start: comma + 1, end: span.end }, "part");
    return { splices: [before, commaGone, after], notes };
  }

  /** Puts an entry's text back, with the comma that it or its neighbour now needs. */
  revive(grave: Grave): Change {
    const previous = this.#entries.findLast((entry) => entry.end <= grave.at);
    const isLast = previous === this.#entries.at(-1);
    const end = grave.text.trimEnd().length;
    // The neighbour's comma may stand on the far side of the grave, and then serves this entry instead.
    const isCommaAhead = previous?.comma !== undefined && previous.comma >= grave.at;
    const needsOwn = !isCommaAhead && (!isLast || previous?.comma !== undefined);
    const text = needsOwn ? `${grave.text.slice(0, end)},${grave.text.slice(end)}` : grave.text;
    const splices: Splice[] = [{ ...insertion(grave.at, text), revives: grave }];
    if (previous && (previous.comma === undefined || isCommaAhead))
      splices.unshift(insertion(previous.end, ","));
    return { splices, lock: pathKey(this.#path) };
  }

  tidy(note: Note): Change | undefined {
    const last = this.#entries.at(-1);
    if (note.kind === "padding" && this.#isBlank())
      return { splices: [{ ...this.#inside, text: note.text }] };
    if (note.kind === "trailing-comma" && last && last.comma === undefined)
      return { splices: [insertion(last.end, ",")] };
    if (note.kind !== "comma") return undefined;
    const entry = this.#entries.find((_, index) => this.#name(index) === note.member);
    if (!entry || entry.comma !== entry.end || !this.#text.startsWith(note.text, entry.end + 1))
      return undefined;
    return { splices: [{ start: entry.end, end: entry.end + 1 + note.text.length, text: `${note.text},` }] };
  }

  #unfold(spell: (indent: string) => string, { eol, step }: Layout): Change {
    const outer = indentAt(this.#text, this.#inside.start);
    return {
      splices: [{ ...this.#inside, text: eol + outer + step + spell(outer + step) + eol + outer }],
      notes: [
        { kind: "padding", path: this.#path, text: this.#text.slice(this.#inside.start, this.#inside.end) },
      ],
    };
  }
}
