import { MAX_FILE_BYTES, MIB, type Bytes } from "#model/bytes.ts";
import { FormatError, type SizeLimit } from "./document.ts";
import { lineNumber } from "./lines.ts";

/** This is limited because, in a file that is not UTF-8, bytes above ASCII are decoded one at a time. */
export const MAX_HIGH_BYTES = 1_000_000;

const lines = (most: number): SizeLimit["marks"] => ({ pattern: /\n/g, name: "lines", most });

/** For formats that hold a few objects for each line or word. */
const LINE_BY_LINE: SizeLimit = { mebibytes: 8, marks: lines(200_000) };

/** For formats that are searched in place. A list of hosts to block can have a million lines. */
export const SEARCHED: SizeLimit = { mebibytes: MAX_FILE_BYTES / MIB, marks: lines(2_000_000) };

/** A tree's values cannot be counted without parsing it, but each needs some punctuation. */
export function treeLimit(mebibytes: number, most: number, pattern = /[\n,[{]/g): SizeLimit {
  return { mebibytes, marks: { pattern, name: "lines and marks of punctuation", most } };
}

export function tooDeep(line: number): FormatError {
  return new FormatError("it is nested too deeply", line);
}

/** Refuses, before any parsing, a file that is not text or would take too long to edit. */
export function refuseUneditable(bytes: Bytes, limit?: SizeLimit): void {
  const zero = bytes.indexOf("\0");
  if (zero !== -1) throw new FormatError("it is binary or UTF-16: save it as UTF-8", lineNumber(bytes, zero));
  const excess = excessOf(bytes, limit);
  if (excess)
    throw new FormatError(
      `it has ${excess}, which is too much to edit in this format: own it whole, or split it`,
    );
}

export function excessOf(bytes: Bytes, { mebibytes, marks }: SizeLimit = LINE_BY_LINE): string | undefined {
  if (bytes.length > mebibytes * MIB) return `more than ${mebibytes} MiB`;
  return exceeds(bytes, marks.pattern, marks.most) ? `more than ${marks.most} ${marks.name}` : undefined;
}

/** Whether a global pattern matches more than `most` times. */
export function exceeds(text: string, pattern: RegExp, most: number): boolean {
  if (text.length <= most) return false;
  pattern.lastIndex = 0;
  let count = 0;
  while (count <= most && pattern.test(text)) count++;
  return count > most;
}
