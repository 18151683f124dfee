/**
 * Finds where a hash stands in a list of them. With a `Map` in its place, editing a hosts file of a million lines takes
 * two thirds more time and twice the memory.
 */
export class HashTable {
  readonly #hashes: readonly number[];
  /** Each holds one more than an index: the last of each bucket, and the one before each in its bucket. */
  readonly #last: Int32Array;
  readonly #earlier: Int32Array;

  /** The hashes are not negative. */
  constructor(hashes: readonly number[]) {
    const [last, earlier] = [new Int32Array(hashes.length | 1), new Int32Array(hashes.length)];
    for (let index = 0; index < hashes.length; index++) {
      const bucket = (hashes[index] as number) % last.length;
      earlier[index] = last[bucket] as number;
      last[bucket] = index + 1;
    }
    this.#hashes = hashes;
    this.#last = last;
    this.#earlier = earlier;
  }

  has(hash: number): boolean {
    return !this.#fromLast(hash).next().done;
  }

  indexesOf(hash: number): number[] {
    return [...this.#fromLast(hash)].toReversed();
  }

  *#fromLast(hash: number): Generator<number> {
    for (let next = this.#last[hash % this.#last.length]; next; next = this.#earlier[next - 1]) {
      if (this.#hashes[next - 1] === hash) yield next - 1;
    }
  }
}
