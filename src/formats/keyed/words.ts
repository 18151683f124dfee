import { deletion, type Change, type Span, type Surroundings } from "../core/document.ts";
import { gravesInside } from "../core/graves.ts";
import { skipBlanksBack } from "../core/lines.ts";
import { lineRemoval } from "./settings.ts";

export interface Word extends Span {
  text: string;
}

/** A line of words after a head, such as an address or a keyword. */
export interface WordLine extends Span {
  words: Word[];
  comment?: number | undefined;
}

export function wordsIn(text: string, { start, end }: Span, pattern = /[^ \t\r\n]+/g): Word[] {
  return Array.from(text.slice(start, end).matchAll(pattern), ({ 0: word, index }) => ({
    text: word,
    start: start + index,
    end: start + index + word.length,
  }));
}

/** The line goes with its last word, and returns with the first of its words that does. */
export function removeWord(text: string, line: WordLine, word: Word, around: Surroundings): Change {
  const span = { start: skipBlanksBack(text, word.start), end: word.end };
  const lock = `line ${line.start}`;
  if (line.words.length > 1) return { splices: [deletion(span, "part")], lock };
  if (!around.isOriginal && gravesInside(around.graves, line).length === 0) {
    return { splices: [lineRemoval(text, line, around)], lock };
  }
  const [head, tail] = [
    { start: line.start, end: span.start },
    { start: span.end, end: line.end },
  ];
  return { splices: [deletion(head, "frame"), deletion(span, "part"), deletion(tail, "frame")], lock };
}
