import { must } from "#model/bug.ts";
import { once } from "#model/once.ts";
import { canonicalJson, type Value } from "#model/value.ts";
import { firstIndex, memoized, pathKey } from "../core/collections.ts";
import type { EditContext, Note, Span, Splice, TextChange, Tombstone } from "../core/document.ts";
import { deletion, insertion, NO_CHANGE, replacement } from "../core/document.ts";
import { indentAt, lineStart, nextLine, skipBlanks, skipBlanksBack, startsLine } from "../core/lines.ts";
import { label } from "../core/parts.ts";
import { tombstonesAlong } from "../core/tombstones.ts";
import type { Collection, NodeEntry, TreeNode, TreePlace } from "./nodes.ts";

/** How a format writes an entry between brackets. */
export interface BracketLayout {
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

/** Entries between brackets, separated by commas: JSON, YAML's flow style, TOML's arrays and inline tables. */
export class Brackets implements Collection {
  readonly #text: string;
  readonly #node: TreeNode;
  readonly #path: string[];
  readonly #layout: BracketLayout;
  readonly #space = once(() => {
    const { start, end } = gapBefore(this.#node, 1);
    const found = this.#node.entries.length > 1 ? /^ *,( ?) *$/.exec(this.#text.slice(start, end)) : null;
    return found?.[1] ?? this.#layout.space;
  });

  constructor(text: string, { node, path }: TreePlace, layout: BracketLayout) {
    this.#text = text;
    this.#node = node;
    this.#path = path;
    this.#layout = layout;
  }

  append(keys: string[], value: Value, { tombstones }: EditContext): TextChange {
    const { entries, end } = this.#node;
    const spell = (indent?: string): string => this.#layout.spell(keys, value, indent);
    const change = startsLine(this.#text, end - 1)
      ? this.#appendLine(spell, tombstones)
      : this.#appendInline(spell, tombstones);
    return { ...change, notes: [gapNote(this.#text, this.#node, this.#path, entries.length)] };
  }

  remove(index: number, context: EditContext): TextChange {
    const { entries } = this.#node;
    const entry = entries[index] as NodeEntry;
    const comma = entry.comma ?? entries[index - 1]?.comma;
    const splices = this.#removeLines(entry, context) ?? this.#removeInline(index);
    if (comma !== undefined && !splices.some(({ start, end }) => start <= comma && comma < end)) {
      splices.push(deletion({ start: comma, end: comma + 1 }));
    }
    const gaps = context.isOriginal ? [index, index + 1] : [];
    return { splices, notes: gaps.map((gap) => gapNote(this.#text, this.#node, this.#path, gap)) };
  }

  /** Puts an entry's text back, with the comma that it or its neighbour now needs. */
  reinsert(tombstone: Tombstone): TextChange {
    const { at, text, commaAt = text.length } = tombstone;
    const index = firstIndex(this.#node.entries, ({ end }) => end > at);
    const [previous, next] = [this.#node.entries[index - 1], this.#node.entries[index]];
    // The previous entry's comma may be after the tombstone, and then it follows this entry instead.
    const needsOneBefore = previous !== undefined && (previous.comma ?? at) >= at;
    const comma = !needsOneBefore && (previous ?? next) ? "," : "";
    const isInline = !text.endsWith("\n");
    const before = isInline && previous && /\S/.test(this.#text[at - 1] ?? "") ? this.#space() : "";
    const after = isInline && next?.start === at ? this.#space() : "";
    const entry = before + text.slice(0, commaAt) + comma + text.slice(commaAt) + after;
    const splices: Splice[] = [{ ...insertion(at, entry), restores: tombstone }];
    if (needsOneBefore) splices.unshift(insertion(previous.end, ","));
    return comma ? { splices, group: "reinserted" } : { splices, lock: `${pathKey(this.#path)} ${index}` };
  }

  tidy(note: Note, { tombstones }: EditContext): TextChange | undefined {
    return repairGap(this.#text, this.#node, note, tombstones);
  }

  #appendLine(spell: (indent: string) => string, tombstones: readonly Tombstone[]): TextChange {
    const [text, last, { eol, step }] = [this.#text, this.#node.entries.at(-1), this.#layout];
    const at = lineStart(text, this.#node.end - 1);
    const indent =
      last && startsLine(text, last.start) ? indentAt(text, last.start) : indentAt(text, at) + step;
    const entry = indent + spell(indent);
    const group = pathKey(this.#path);
    if (!last) return { splices: [insertion(at, entry + eol)] };
    if (last.comma !== undefined) return { splices: [insertion(at, `${entry},${eol}`)], group };
    const isPlain =
      text.slice(last.end, at) === eol &&
      tombstonesAlong(tombstones, { start: last.end, end: at - 1 }).length === 0;
    // With a single insertion, many entries can be added without parsing again.
    if (isPlain) return { splices: [insertion(last.end, `,${eol}${entry}`)], group };
    return { splices: [insertion(last.end, ","), insertion(at, entry + eol)] };
  }

  #appendInline(spell: (indent?: string) => string, tombstones: readonly Tombstone[]): TextChange {
    const [last, group] = [this.#node.entries.at(-1), pathKey(this.#path)];
    if (last?.comma !== undefined)
      return { splices: [insertion(last.comma + 1, `${this.#space()}${spell()},`)], group };
    if (last) return { splices: [insertion(last.end, `,${this.#space()}${spell()}`)], group };
    const inside = gapBefore(this.#node, 0);
    const { eol, step, unfolds } = this.#layout;
    const isBlank =
      this.#text.slice(inside.start, inside.end).trim() === "" &&
      tombstonesAlong(tombstones, inside).length === 0;
    if (!unfolds || !isBlank) return { splices: [insertion(inside.start, spell())] };
    const outer = indentAt(this.#text, inside.start);
    return { splices: [{ ...inside, text: eol + outer + step + spell(outer + step) + eol + outer }] };
  }

  /** Undefined where the entry shares its lines with something that must stay. */
  #removeLines(entry: NodeEntry, { tombstones, isOriginal }: EditContext): Splice[] | undefined {
    const [text, end] = [this.#text, this.#endWithComma(entry)];
    const rest = skipBlanks(text, end);
    const isLast =
      /[\r\n]/.test(text[rest] ?? "") || (isOriginal && text.startsWith(this.#layout.comment, rest));
    if (!isLast || !startsLine(text, entry.start)) return undefined;
    const lines = { start: lineStart(text, entry.start), end: nextLine(text, rest) };
    const removed = tombstonesAlong(tombstones, { start: lines.start, end: lines.end - 1 });
    if (removed.some((tombstone) => !tombstone.text.endsWith("\n"))) return undefined;
    const head = text.slice(lines.start, entry.end);
    return [
      {
        ...deletion(lines, "part"),
        saved: { text: head + text.slice(end, lines.end), commaAt: head.length },
      },
    ];
  }

  #removeInline(index: number): Splice[] {
    const text = this.#text;
    const entry = this.#node.entries[index] as NodeEntry;
    const isLeading = index === 0 || startsLine(text, entry.start);
    const end = this.#endWithComma(entry);
    const isFollowed = skipBlanks(text, end) === this.#node.entries[index + 1]?.start;
    const before = { start: isLeading ? entry.start : skipBlanksBack(text, entry.start), end: entry.start };
    const after = { start: entry.end, end: isLeading && isFollowed ? skipBlanks(text, end) : end };
    return [deletion(before), deletion(entry, "part"), deletion(after)].filter(
      (span) => span.end > span.start,
    );
  }

  #endWithComma({ end, comma }: NodeEntry): number {
    return comma === skipBlanks(this.#text, end) ? comma + 1 : end;
  }
}

/** What distinguishes an entry from its neighbours: its key or, for an item, its value. */
export function identityOf({ keys, node }: NodeEntry): string {
  return keys.length > 0 ? pathKey(keys) : canonicalJson(node.value);
}

/** Names for both brackets and for each entry between them. They are hashed, since an item may be a secret. */
const namesOf = memoized(({ entries }: TreeNode) => {
  const seen = new Map<number, number>();
  const names = entries.map((entry) => {
    const name = label(identityOf(entry));
    seen.set(name, (seen.get(name) ?? 0) + 1);
    return `${name}.${seen.get(name)}`;
  });
  const all = ["open", ...names, "close"];
  return { all, positions: new Map(all.map((name, index) => [name, index])) };
});

/** The text before the entry at the index, or before the closing bracket. */
function gapBefore({ entries, start, end }: TreeNode, index: number): Span {
  return { start: entries[index - 1]?.end ?? start + 1, end: entries[index]?.start ?? end - 1 };
}

/** Records the blanks and the comma between two neighbours that an edit is about to separate. */
function gapNote(text: string, node: TreeNode, path: string[], index: number): Note {
  const { start, end } = gapBefore(node, index);
  const member = namesOf(node)
    .all.slice(index, index + 2)
    .join(" ");
  return { kind: "gap", path, member, text: text.slice(start, end) };
}

/** Restores that text once the two are neighbours again, unless more than spacing and commas has changed. */
function repairGap(
  text: string,
  node: TreeNode,
  note: Note,
  tombstones: readonly Tombstone[],
): TextChange | undefined {
  const [left, right] = must(note.member, "a gap's neighbours")
    .split(" ")
    .map((name) => namesOf(node).positions.get(name));
  if (left === undefined || right === undefined)
    return tombstonesAlong(tombstones, node).length > 0 ? undefined : NO_CHANGE;
  if (right !== left + 1) return undefined;
  const gap = gapBefore(node, left);
  const now = text.slice(gap.start, gap.end);
  if (now === note.text || tombstonesAlong(tombstones, gap).length > 0) return NO_CHANGE;
  const isEmptyAgain = node.entries.length === 0 && (now + note.text).trim() === "";
  const loose = /\n[ \t]*,/.test(note.text) ? /[ \t,]/g : /(\n[ \t]*)|[ \t,]/g;
  const outline = (gapText: string): string =>
    gapText.replace(loose, (found) => (found[0] === "\n" ? found : ""));
  return isEmptyAgain || outline(now) === outline(note.text) ? replacement(gap, note.text) : NO_CHANGE;
}
