import { firstIndex } from "../core/collections.ts";
import type { Landmark } from "../core/document.ts";
import { HashTable } from "../core/hash-table.ts";
import { lineStart } from "../core/lines.ts";
import { entryAt, nameOf, type HostEntry } from "./entries.ts";

const [TAB, NEWLINE, RETURN, SPACE, HASH] = [9, 10, 13, 32, 35];
const PRIME = 0x01000193;
/** Makes a letter lower case. */
const LOWER = 0x20;

/**
 * Every word of a hosts file outside its comments, in flat arrays. A block list has a million lines, and
 * a string or an object for each would cost several times more than all the rest of an edit.
 */
export class WordIndex {
  readonly #ends: number[] = [];
  /** Even for a name, and odd for the first word of a line. */
  readonly #hashes: number[] = [];
  readonly #text: string;
  readonly #table: HashTable;
  readonly #entries = new Map<string, HostEntry[]>();

  constructor(text: string) {
    this.#text = text;
    scan(text, this.#ends, this.#hashes);
    this.#table = new HashTable(this.#hashes);
  }

  /** The lines that have the name, which is in lower case, in the order of the file. */
  entriesOf(name: string): HostEntry[] {
    const entries =
      this.#entries.get(name) ??
      this.#candidates(hashOf(name)).filter(
        ({ address, words }) => address !== undefined && words.some((word) => nameOf(word) === name),
      );
    this.#entries.set(name, entries);
    return entries;
  }

  /** It may give a false yes, and always does for IPv6, whose addresses have too many spellings to look up. */
  mayHaveAddress(address: string): boolean {
    return address.includes(":") || this.#table.has(hashOf(address) | 1);
  }

  /** Covers each name and its address, in order, apart from the names that end at these offsets. */
  checksum(except: number[]): string {
    const [hashes, isExcepted] = [this.#hashes, new Uint8Array(this.#ends.length)];
    for (const at of except) isExcepted[firstIndex(this.#ends, (end) => end >= at)] = 1;
    let [address, count, sum] = [0, 0, 0];
    for (let word = 0; word < hashes.length; word++) {
      const hash = hashes[word] as number;
      if (hash & 1) address = hash;
      else if (!isExcepted[word]) {
        sum = Math.imul(Math.imul(sum ^ address, PRIME) ^ hash, PRIME);
        count++;
      }
    }
    return `${count} ${sum}`;
  }

  landmarks(): Landmark[] {
    return this.#ends.map((end, word) => [this.#hashes[word] as number, end]);
  }

  #candidates(hash: number): HostEntry[] {
    const starts = this.#table
      .indexesOf(hash)
      .map((word) => lineStart(this.#text, this.#ends[word] as number));
    return [...new Set(starts)].flatMap((start) => entryAt(this.#text, start) ?? []);
  }
}

/** The text ends with a line end. */
function scan(text: string, ends: number[], hashes: number[]): void {
  let [hash, length, isFirst] = [0, 0, 1];
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (
      code > HASH ||
      !(code === SPACE || code === NEWLINE || code === TAB || code === RETURN || code === HASH)
    ) {
      hash = Math.imul(hash ^ (code | LOWER), PRIME);
      length++;
      continue;
    }
    if (length > 0) {
      ends.push(at);
      hashes.push(finished(hash) | isFirst);
      hash = length = isFirst = 0;
    }
    if (code === NEWLINE) isFirst = 1;
    else if (code === HASH) at = text.indexOf("\n", at) - 1;
  }
}

function hashOf(word: string): number {
  let hash = 0;
  for (let at = 0; at < word.length; at++) hash = Math.imul(hash ^ (word.charCodeAt(at) | LOWER), PRIME);
  return finished(hash);
}

/** Even, and small enough for V8 to keep unboxed. */
function finished(hash: number): number {
  return (hash ^ (hash >>> 15)) & 0x3ffffffe;
}
