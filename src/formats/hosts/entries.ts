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

/** Calls back with each word outside the comments. It makes no object for a line: there may be millions. */
export function eachWord(
  text: string,
  visit: (start: number, end: number, lineStart: number, isHead: boolean) => void,
): void {
  let [lineStart, isHead] = [0, true];
  for (let at = 0; at < text.length;) {
    const code = text.charCodeAt(at);
    if (code === NEWLINE) {
      lineStart = ++at;
      isHead = true;
    } else if (code === HASH) at = text.indexOf("\n", at);
    else if (endsWord(code)) at++;
    else {
      const start = at;
      while (!endsWord(text.charCodeAt(at))) at++;
      visit(start, at, lineStart, isHead);
      isHead = false;
    }
  }
}

const [TAB, NEWLINE, RETURN, SPACE, HASH] = [9, 10, 13, 32, 35];

function endsWord(code: number): boolean {
  return (
    code <= HASH && (code === SPACE || code === NEWLINE || code === TAB || code === RETURN || code === HASH)
  );
}

/** Finds the lines that have a name. A `Map` of every name would cost more than all the rest of an edit. */
export class NameIndex {
  readonly #text: string;
  readonly #buckets: Int32Array;
  /** Three numbers for each name: its hash, the start of its line, and the one before it in its bucket. */
  #records = new Int32Array(3 * 256);
  #size = 3;

  constructor(text: string) {
    this.#text = text;
    this.#buckets = new Int32Array(2 ** Math.ceil(Math.log2(text.length / 32 + 1)));
    eachWord(text, (start, end, lineStart, isHead) => {
      if (!isHead) this.#insert(hashOf(text, start, end), lineStart);
    });
  }

  /** In the order of the file. The name is in lower case. */
  entriesOf(name: string): HostEntry[] {
    const [records, hash] = [this.#records, hashOf(name, 0, name.length)];
    const starts = new Set<number>();
    for (let at = this.#buckets[hash & (this.#buckets.length - 1)]; at; at = records[at + 2]) {
      if (records[at] === hash) starts.add(records[at + 1] ?? 0);
    }
    return [...starts]
      .toReversed()
      .flatMap((start) => entryAt(this.#text, start) ?? [])
      .filter(({ address, words }) => address !== undefined && words.some((word) => nameOf(word) === name));
  }

  #insert(hash: number, lineStart: number): void {
    if (this.#size === this.#records.length) {
      const larger = new Int32Array(this.#size * 2);
      larger.set(this.#records);
      this.#records = larger;
    }
    const bucket = hash & (this.#buckets.length - 1);
    this.#records[this.#size] = hash;
    this.#records[this.#size + 1] = lineStart;
    this.#records[this.#size + 2] = this.#buckets[bucket] ?? 0;
    this.#buckets[bucket] = this.#size;
    this.#size += 3;
  }
}

/** Covers each name and its address, in order, apart from the names that start at these offsets. */
export function checksumOf(text: string, except: Set<number>): string {
  let [address, count, sum] = [0, 0, 0];
  eachWord(text, (start, end, _, isHead) => {
    if (isHead) address = hashOf(text, start, end);
    else if (!except.has(start)) {
      sum = Math.imul(Math.imul(sum ^ address, 0x01000193) ^ hashOf(text, start, end), 0x01000193);
      count++;
    }
  });
  return `${count} ${sum}`;
}

export function nameOf({ text }: Pick<Word, "text">): string {
  return text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

/** The same for a name in either case. */
function hashOf(text: string, start: number, end: number): number {
  let hash = 0;
  for (let at = start; at < end; at++) hash = Math.imul(hash ^ (text.charCodeAt(at) | 0x20), 0x01000193);
  return hash ^ (hash >>> 15);
}
