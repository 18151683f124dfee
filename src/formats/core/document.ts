import type { FormatName, Part } from "../../model/part.ts";
import type { Value } from "../../model/value.ts";

/** A part that the format's own syntax names. Lines and blocks are the same in every format. */
export type Member = Extract<Part, { path: string[] }>;

export interface Span {
  start: number;
  end: number;
}

export interface Splice extends Span {
  text: string;
  /** Deleted text that comes back on restore: with this part, or with any part that stood inside it. */
  keep?: "part" | "frame";
  /** What to keep, if not the deleted text as it stands. */
  kept?: Pick<Grave, "text" | "commaAt">;
  /** An insertion goes before the graves at its offset, except those of parts under this path. */
  past?: string[];
  revives?: Grave;
}

/** Original text that we took out, and where it would stand now. */
export interface Grave {
  at: number;
  text: string;
  /** The ids of the parts that bring it back. None for the mark after a last line end that we added. */
  owners: string[];
  path: string[];
  /** Where the text takes a comma, if not at its end. */
  commaAt?: number;
}

/** Something beside a part that an edit changed, for `tidy` to undo. The first of its kind and place counts. */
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
  format?: FormatName;
}

/** Changes are made many to one parse. Those that touch the same text, or share a lock, take turns. */
export interface Change {
  splices: Splice[];
  lock?: string | undefined;
  /** Insertions of one group may follow each other at one offset. */
  group?: string | undefined;
  notes?: Note[];
}

export interface Surroundings {
  /** In the order of the file. */
  graves: readonly Grave[];
  /** The part's value as the file once spelled it, to be written in place of a new spelling. */
  source?: string | undefined;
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

/** One parse of a file. It never changes: it answers questions, and proposes changes to its text. */
export interface Document<P extends Part = Member> {
  read(part: P): Value | undefined;
  holds(part: P, value: Value): boolean;
  meaning(path: string[]): Value | undefined;
  topKeys(): string[];
  /** The paths in the file that a dotted key spells or, if there is none, the one it would most likely be. */
  spelled(key: string): string[][];
  /** All that the file says apart from these parts. An edit of them must leave it the same. */
  facts(except: Member[]): string[];
  landmarks(): Landmark[];
  /** Throws if the put is ambiguous or would have no effect. Asked before it and again after it. */
  check?(part: P, value: Value, isOurs: boolean): void;
  /** The value's text, where it can be replaced by itself. */
  source(part: P): string | undefined;
  /** For a part that is there. Undefined where it has to be removed and added instead. */
  replace(part: P, value: Value, around: Surroundings): Change | undefined;
  add(part: P, value: Value, around: Surroundings): Change;
  /** Asked again until the part is absent. */
  remove(part: P, around: Surroundings): Change;
  /** For text that needs more than putting back, such as a comma. */
  revive?(part: P, grave: Grave): Change | undefined;
  /** Undoes what the note records, if the time has come. An empty change says that nothing is left to undo. */
  tidy?(note: Note, around: Surroundings): Change | undefined;
  /** Takes back what `tidy` wrote for a note that stays, before more edits. */
  untidy?(note: Note): Change | undefined;
  readonly lineRules?: LineRules | undefined;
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

export interface Format {
  /** The text has no byte-order mark, and is empty or ends with a line end. */
  parse(text: string, eol: string): Document;
  /** The parts that `set` or `add` names, each under the path that the format's reader would use. */
  set(values: Record<string, Value>): Put[];
  add(values: Record<string, Value>): Put[];
  /** A key's path as the format's reader sees it. Throws if the format can have no such key. */
  path?(path: string[]): string[];
  /** How large a file it takes, where that is not `LINE_BY_LINE`. */
  limit?: SizeLimit;
  /** False where the lines of a file do not stand on their own. */
  hasLines: boolean;
  /** Throws if the line cannot be owned by itself. */
  checkLine?(line: string): void;
  /** Nothing is known of the reader, so every byte has meaning. */
  isOpaque?: boolean;
}

export function insertion(at: number, text: string, past?: string[]): Splice {
  return past ? { start: at, end: at, text, past } : { start: at, end: at, text };
}

export function deletion({ start, end }: Span, keep?: Splice["keep"]): Splice {
  return keep ? { start, end, text: "", keep } : { start, end, text: "" };
}

export function replacement({ start, end }: Span, text: string): Change {
  return { splices: [{ start, end, text }] };
}

export const NO_CHANGE: Change = { splices: [] };
