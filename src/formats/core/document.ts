import type { Bytes } from "#model/bytes.ts";
import type { EditMemory } from "#model/ledger.ts";
import type { Syntax, KeySpelling, Part } from "#model/part.ts";
import type { Value } from "#model/value.ts";

/** A key or a list item. These depend on the format, while lines and blocks are the same in all of them. */
export type KeyOrItem = Extract<Part, { path: string[] }>;

export interface Span {
  start: number;
  end: number;
}

export interface Splice extends Span {
  text: string;
  /**
   * Leaves a tombstone for the deleted text. "part" text is restored with this part, and "frame" text with any part
   * that stood inside it.
   */
  keep?: "part" | "frame";
  /** What the tombstone holds, if not exactly the deleted text. */
  saved?: Pick<Tombstone, "text" | "commaAt">;
  /** An insertion goes before the tombstones at its offset, except those of parts under this path. */
  past?: string[];
  restores?: Tombstone;
}

/** Original text that we removed, and the offset at which it would be restored. */
export interface Tombstone {
  at: number;
  text: string;
  /** The ids of the parts whose restore brings it back. Empty for the mark after a last line end that we added. */
  owners: string[];
  path: string[];
  /** Where the text takes a comma, if not at its end. */
  commaAt?: number;
}

/** A side effect of an edit, for `tidy` to undo later. Only the first note of each kind and place is recorded. */
export interface Note {
  /**
   * - made: we made the container at the path. The text is what stood there before, such as `null`.
   * - header: we wrote the header of the section at the path, after this text.
   * - override: we wrote a key that the file only inherited.
   * - gap: this text stood between two neighbours in brackets, which `member` names.
   * - empty: the container needs this text whenever it has no entries.
   */
  kind: "made" | "header" | "override" | "gap" | "empty";
  path: string[];
  text: string;
  member?: string;
  format?: Syntax;
}

/** Many changes are applied to one parse. Those that touch the same text, or share a lock, wait for the next parse. */
export interface TextChange {
  splices: Splice[];
  lock?: string;
  /** Insertions of one group may follow each other at one offset. */
  group?: string;
  notes?: Note[];
}

export interface EditContext {
  /** In the order of the file. */
  tombstones: readonly Tombstone[];
  /** The part's value as the file originally spelled it, to be written instead of a new spelling. */
  source?: string;
  /** Whether the text to be removed is the file's own, and not something that we added. */
  isOriginal?: boolean;
}

/** A place that can be found again after others have edited the file. */
export type Landmark = [label: string | number, offset: number];

/** For formats in which a line's meaning depends on the lines before it. */
export interface LineRules {
  /** What starts a block's markers, if not `#`. */
  comment?: string;
  /** Where new lines or a new block go, if not at the end. */
  place?(lines: string): number;
  /** Lines from this offset on do not count as being there. */
  limit?: number;
}

/** Whole lines that give one key one value. */
export interface Setting extends Span {
  /** Normalised as the program that reads the file compares keys. */
  path: string[];
  /** Null for a key that stands alone. */
  value: Value;
}

/** One parse of a file. It is immutable: it answers questions, and proposes changes to its text. */
export interface FormatDocument {
  read(part: KeyOrItem): Value | undefined;
  holds(part: KeyOrItem, value: Value): boolean;
  meaning(path: string[]): Value | undefined;
  topKeys(): string[];
  /** The paths in the file that a dotted key could mean or, if there is none, the most likely new path. */
  spelled(key: string): string[][];
  /** All that the file says apart from these parts. Comparing it before and after an edit catches side effects. */
  facts(except: KeyOrItem[]): string[];
  landmarks(): Landmark[];
  /** In a format of one key a line: every setting, or those that give a part its value. */
  settingsOf?(part?: KeyOrItem): readonly Setting[];
  /** Throws if the put is ambiguous or would have no effect. It is called both before and after the put. */
  check?(part: KeyOrItem, value: Value, put: { isOurs: boolean }): void;
  /** The value's text, if it can be replaced in place. */
  source(part: KeyOrItem): string | undefined;
  /** Replaces an existing part in place. Undefined if it has to be removed and added instead. */
  replace(part: KeyOrItem, value: Value, context: EditContext): TextChange | undefined;
  add(part: KeyOrItem, value: Value, context: EditContext): TextChange;
  /** It is called repeatedly until the part is absent. */
  remove(part: KeyOrItem, context: EditContext): TextChange;
  /** Restores a tombstone's text where a plain insertion is not enough, as when a comma is needed. */
  reinsert?(part: KeyOrItem, tombstone: Tombstone): TextChange | undefined;
  /** Undoes what the note records. Undefined means that it is too early, and an empty change that it is done. */
  tidy?(note: Note, context: EditContext): TextChange | undefined;
  /** Removes what `tidy` wrote for a note that is still in force, so that more edits can follow. */
  untidy?(note: Note): TextChange | undefined;
  readonly lineRules?: LineRules;
}

export interface Put {
  part: Part;
  value: Value;
}

export interface SizeLimit {
  mebibytes: number;
  /** What the parser's time and memory grow with. `pattern` is global. */
  marks: { pattern: RegExp; name: string; most: number };
}

/** What opens a comment and, if the line's end does not, what closes it. */
export type Markers = [open: string, close?: string];

export interface Format {
  /** The text has no byte-order mark, and is empty or ends with a line end. */
  parse(text: string, eol: string): FormatDocument;
  /** The parts that `set` or `add` names, each under the path that the format's reader would use. */
  set(values: Record<string, Value>): Put[];
  add(values: Record<string, Value>): Put[];
  /** A key's path as the format's reader sees it. Throws if the format can have no such key. */
  path?(path: string[]): string[];
  /** How large a file it takes, where that is not `LINE_BY_LINE`. */
  limit?: SizeLimit;
  /** False if single lines cannot be owned, as in JSON. */
  hasLines: boolean;
  /** The comments around a block, if the file's own text does not tell. */
  markers?: Markers;
  /** For a syntax that is not parsed: a test that the file must pass after an edit, if it did before. */
  soundness?: { test(text: string): boolean; problem: string };
  /** Throws if the line cannot be owned by itself. */
  checkLine?(line: string): void;
  /** True if the file's syntax is unknown, so that any changed byte counts as a change of meaning. */
  isOpaque?: boolean;
}

export function insertion(at: number, text: string, past?: string[]): Splice {
  return past ? { start: at, end: at, text, past } : { start: at, end: at, text };
}

export function deletion({ start, end }: Span, keep?: Splice["keep"]): Splice {
  return keep ? { start, end, text: "", keep } : { start, end, text: "" };
}

export function replacement({ start, end }: Span, text: string): TextChange {
  return { splices: [{ start, end, text }] };
}

export const NO_CHANGE: TextChange = { splices: [] };

export type Edit =
  /** Makes the part hold the value: a key's value, a block's text, a match's lines, or `true` for an item or a line. */
  | { op: "put"; part: Part; value: Value }
  /** Makes the part absent. */
  | { op: "drop"; part: Part }
  /** Remembers the part as it is now, without changing it. */
  | { op: "adopt"; part: Part }
  /** Restores the part to what it was before its first put, drop or adopt, and forgets it. */
  | { op: "restore"; part: Part }
  /** Forgets the part, and leaves it as it is now. */
  | { op: "forget"; part: Part };

export interface Edited {
  /** Undefined where we made the file and nothing is left in it. */
  bytes: Bytes | undefined;
  /** Undefined once nothing is remembered. */
  memory: EditMemory | undefined;
}

/** A file that others also write. It is parsed once and queried many times. */
export interface SharedFile {
  /** Undefined where the part is absent. An item or a line that is there reads as `true`. */
  read(part: Part): Value | undefined;
  /** Whether the part has that value as the format's reader sees it: in an env file, 1 and "1" are alike. */
  holds(part: Part, value: Value): boolean;
  /** The path that a spelling means in this file. Throws a FormatError if two paths spell it. */
  pathOf(key: KeySpelling): string[];
  /**
   * What the file, or the key and all under it, means to its reader: equal for files that differ only in
   * comments, spacing, quoting or an order that has no effect. Undefined where the key is absent.
   */
  meaning(path?: string[]): Value | undefined;
  /** The first part of every key's path. */
  topKeys(): string[];
  /** Every setting in order, or those of them that stand in a part. None where keys nest, or there are no keys. */
  settings(part?: Part): readonly Setting[];
  lineOf(setting: Setting): number;
  /** Applies the edits in one pass, and checks the result. Throws a FormatError rather than do harm. */
  edit(edits: Edit[], memory: EditMemory | undefined): Edited;
}

/** The file does not parse, or an edit cannot be made safely. The message never quotes a value. */
export class FormatError extends Error {
  readonly line: number | undefined;

  constructor(message: string, line?: number) {
    super(message);
    this.line = line;
  }
}

/** Undefined where the work throws a FormatError. */
export function unlessRefused<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof FormatError) return undefined;
    throw error;
  }
}
