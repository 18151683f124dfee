import type { Span } from "./document.ts";

export interface Line extends Span {
  /** Without its line end, which `end` includes. */
  content: string;
}

export function* linesOf(text: string): Generator<Line> {
  for (let start = 0; start < text.length;) {
    const line = lineFrom(text, start);
    yield line;
    start = line.end;
  }
}

export function lineFrom(text: string, start: number): Line {
  const end = nextLine(text, start);
  return { start, end, content: text.slice(start, Math.max(start, beforeLineEnd(text, end))) };
}

export function lineStart(text: string, at: number): number {
  return at === 0 ? 0 : text.lastIndexOf("\n", at - 1) + 1;
}

export function nextLine(text: string, at: number): number {
  return text.indexOf("\n", at) + 1 || text.length;
}

/** Steps back over the line end that comes just before the offset, if one does. */
export function beforeLineEnd(text: string, at: number): number {
  if (text[at - 1] !== "\n") return at;
  return text[at - 2] === "\r" ? at - 2 : at - 1;
}

export function lineNumber(text: string, at: number): number {
  let number = 1;
  for (let end = text.indexOf("\n"); end !== -1 && end < Math.min(at, text.length - 1); number++) {
    end = text.indexOf("\n", end + 1);
  }
  return number;
}

export function skipBlanks(text: string, from: number): number {
  let at = from;
  while (text[at] === " " || text[at] === "\t") at++;
  return at;
}

export function skipBlanksBack(text: string, from: number): number {
  let at = from;
  while (text[at - 1] === " " || text[at - 1] === "\t") at--;
  return at;
}

export function indentAt(text: string, at: number): string {
  const start = lineStart(text, at);
  return text.slice(start, skipBlanks(text, start));
}

export function startsLine(text: string, at: number): boolean {
  const start = skipBlanksBack(text, at);
  return start === 0 || text[start - 1] === "\n";
}

/** The line end that most lines have. */
export function usualLineEnd(text: string): string {
  if (!text.includes("\r\n")) return "\n";
  return text.split("\r\n").length * 2 > text.split("\n").length + 1 ? "\r\n" : "\n";
}

/** The start of the comment lines directly above the line that starts here. */
export function aboveComments(text: string, start: number): number {
  let at = start;
  while (at > 0 && /[#;]/.test(text[skipBlanks(text, lineStart(text, at - 1))] ?? ""))
    at = lineStart(text, at - 1);
  return at;
}
