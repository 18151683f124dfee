import { pathKey } from "./collections.ts";
import { deletion, insertion, type Change, type Grave, type Span } from "./document.ts";
import { gravesAlong } from "./graves.ts";
import { aboveComments, beforeLineEnd, lineStart, startsLine } from "./lines.ts";

/** Starts a section of an ini or TOML file at its end, after a blank line unless there is one. */
export function appendSection(text: string, eol: string, path: string[], lines: string): Change {
  const blank = text === "" || startsLine(text, beforeLineEnd(text, text.length)) ? "" : eol;
  return {
    splices: [insertion(text.length, blank + lines, [])],
    lock: pathKey(path),
    group: blank ? "sections" : undefined,
    notes: [{ kind: "header", path, text: blank }],
  };
}

/** Removes lines that we wrote, with the blank line that we wrote before them if that is still there. */
export function removeSection(text: string, lines: Span, blank: string): Change {
  const start = lines.start - blank.length;
  const isThere = start >= 0 && text.startsWith(blank, start) && lineStart(text, start) === start;
  return { splices: [deletion({ start: isThere ? start : lines.start, end: lines.end })] };
}

/** Where a file's first key outside any section goes: above the first header, even one that we took out. */
export function aboveSections(
  text: string,
  firstHeader: number | undefined,
  graves: readonly Grave[],
): number {
  const buried = graves.find(isBuriedHeader)?.at;
  const header = Math.min(firstHeader ?? Infinity, buried ?? Infinity);
  if (header === Infinity) return text.length;
  const top = aboveComments(text, header);
  // Comments that open the file are about the file, not about its first section.
  if (top === 0) return header;
  return startsLine(text, beforeLineEnd(text, top)) ? lineStart(text, top - 1) : top;
}

/** Whether text that we took out of the section is waiting to return to it. */
export function hasBuriedKeys(graves: readonly Grave[], body: Span): boolean {
  const [first] = gravesAlong(graves, body);
  return first !== undefined && !isBuriedHeader(first);
}

export function isBuriedHeader(grave: Grave): boolean {
  return /^\s*\[.*\n/s.test(grave.text);
}
