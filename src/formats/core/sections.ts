import { pathKey } from "./collections.ts";
import { deletion, insertion, type Span, type TextChange, type Tombstone } from "./document.ts";
import { aboveComments, beforeLineEnd, lineStart, startsLine } from "./lines.ts";
import { tombstonesAlong } from "./tombstones.ts";

/** Starts a section of an ini or TOML file at its end, after a blank line unless there is one. */
export function appendSection(text: string, eol: string, path: string[], lines: string): TextChange {
  const blank = text === "" || startsLine(text, beforeLineEnd(text, text.length)) ? "" : eol;
  return {
    splices: [insertion(text.length, blank + lines, [])],
    lock: pathKey(path),
    group: blank ? "sections" : undefined,
    notes: [{ kind: "header", path, text: blank }],
  };
}

/** Removes lines that we wrote, with the blank line that we wrote before them if that is still there. */
export function removeSection(text: string, lines: Span, blank: string): TextChange {
  const start = lines.start - blank.length;
  const isThere = start >= 0 && text.startsWith(blank, start) && lineStart(text, start) === start;
  return { splices: [deletion({ start: isThere ? start : lines.start, end: lines.end })] };
}

/** Where a file's first key outside any section goes: above the first header, even one that we removed. */
export function aboveSections(
  text: string,
  firstHeader: number | undefined,
  tombstones: readonly Tombstone[],
): number {
  const removed = tombstones.find(isRemovedHeader)?.at;
  const header = Math.min(firstHeader ?? Infinity, removed ?? Infinity);
  if (header === Infinity) return text.length;
  const top = aboveComments(text, header);
  // Comments that open the file are about the file, not about its first section.
  if (top === 0) return header;
  return startsLine(text, beforeLineEnd(text, top)) ? lineStart(text, top - 1) : top;
}

/** Whether the section holds tombstones of keys, which may still be restored into it. */
export function hasRemovedKeys(tombstones: readonly Tombstone[], body: Span): boolean {
  const [first] = tombstonesAlong(tombstones, body);
  return first !== undefined && !isRemovedHeader(first);
}

export function isRemovedHeader(tombstone: Tombstone): boolean {
  return /^\s*\[.*\n/s.test(tombstone.text);
}
