import type { Bytes } from "../../model/bytes.ts";
import type { EditMemory } from "../../model/ledger.ts";
import type { KeySpelling, Part } from "../../model/part.ts";
import type { Value } from "../../model/value.ts";

export type Edit =
  /** Makes the part hold the value: a key's value, a block's text, or `true` for an item or a line. */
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
