import { lineFrom } from "../core/lines.ts";
import { wordsIn, type Word, type WordLine } from "../keyed/words.ts";
import { canonicalAddress } from "./addresses.ts";

export interface HostEntry extends WordLine {
  head: Word;
  /** Undefined where the first word is no address, so that resolvers pass over the line. */
  address: string | undefined;
}

/** Undefined for a blank line or a comment. */
export function entryAt(text: string, start: number): HostEntry | undefined {
  const { end, content } = lineFrom(text, start);
  const hash = content.indexOf("#");
  const comment = hash === -1 ? undefined : start + hash;
  const [head, ...words] = wordsIn(text, { start, end: comment ?? end });
  return head && { start, end, comment, head, words, address: canonicalAddress(head.text) };
}

export function nameOf({ text }: Pick<Word, "text">): string {
  return text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}
