import { firstIndex } from "./collections.ts";
import type { Landmark } from "./document.ts";
import { HashTable } from "./hash-table.ts";
import { linesOf, lineStart, nextLine } from "./lines.ts";
import { label } from "./parts.ts";

/** An offset relative to the landmarks before it. It holds none of the file's text, which may be secret. */
interface RelativeOffset {
  /** The landmarks before it, nearest first: each one's label, and which occurrence of that label it is. */
  after: [label: number, occurrence: number][];
  /** The label of the landmark that follows it. */
  next?: number;
  /** The text between the nearest landmark and the offset, with all but whitespace and commas masked. */
  gap: string;
}

/** An offset, recorded so that it can be found again after others have edited the file. */
export interface Anchor {
  keys?: RelativeOffset;
  lines?: RelativeOffset;
  startsLine: boolean;
}

/** Several are recorded, in case someone removes the nearest. */
const LANDMARKS_RECORDED = 3;
const LANDMARKS_SEARCHED = 20;
const LONGEST_USEFUL_GAP = 500;

/**
 * Keys are the best landmarks, since they survive a change of value. Lines are for when the file is next opened in
 * another format.
 */
export class Anchors {
  readonly #text: string;
  readonly #keys: LandmarkIndex;
  readonly #lines: LandmarkIndex;

  constructor(text: string, keys: Landmark[]) {
    const lines: Landmark[] = [];
    for (const { content, end } of linesOf(text)) if (/\w/.test(content)) lines.push([label(content), end]);
    this.#text = text;
    this.#keys = new LandmarkIndex(text, keys);
    this.#lines = new LandmarkIndex(text, lines);
  }

  anchorAt(at: number): Anchor {
    const [byKeys, byLines] = [this.#keys.distanceTo(at), this.#lines.distanceTo(at)];
    const limit = Math.max(LONGEST_USEFUL_GAP, Math.min(byKeys, byLines));
    const followsKey = byKeys <= limit && byKeys < at;
    const offsets = {
      ...(followsKey && { keys: this.#keys.relativeOffsetOf(at) }),
      ...((byLines <= limit || !followsKey) && { lines: this.#lines.relativeOffsetOf(at) }),
    };
    return { ...offsets, startsLine: at === 0 || this.#text[at - 1] === "\n" };
  }

  offsetOf({ keys, lines, startsLine }: Anchor): number | undefined {
    const found = [keys && this.#keys.follow(keys), lines && this.#lines.follow(lines)].flatMap(
      (each) => each ?? [],
    );
    const at = (found.find(({ isExact }) => isExact) ?? found[0])?.at;
    if (at === undefined || !startsLine) return at;
    return lineStart(this.#text, at) === at ? at : nextLine(this.#text, at);
  }
}

class LandmarkIndex {
  readonly #text: string;
  readonly #landmarks: [label: number, offset: number][] = [[0, 0]];
  readonly #table: HashTable;
  readonly #offsets = new Map<number, number[]>();

  constructor(text: string, landmarks: Landmark[]) {
    this.#text = text;
    for (const [name, at] of landmarks)
      this.#landmarks.push([typeof name === "string" ? label(name) : name, at]);
    this.#landmarks.sort((a, b) => a[1] - b[1]);
    this.#table = new HashTable(this.#landmarks.map((landmark) => landmark[0]));
  }

  distanceTo(at: number): number {
    return at - (this.#nearest(at)[0]?.[1] ?? 0);
  }

  relativeOffsetOf(at: number): RelativeOffset {
    return {
      after: this.#nearest(at).map(([name, offset]) => [
        name,
        firstIndex(this.#offsetsOf(name), (other) => other >= offset),
      ]),
      next: this.#following(at)?.[0],
      gap: shapeOf(this.#text.slice(at - this.distanceTo(at), at)),
    };
  }

  follow({ after, next, gap }: RelativeOffset): { at: number; isExact: boolean } | undefined {
    for (const [index, [name, occurrence]] of after.entries()) {
      const offset = this.#offsetsOf(name)[occurrence];
      if (offset === undefined) continue;
      // A nearer landmark may have been changed rather than removed, so look ahead for the one that followed.
      const { at, isExact } = this.#past(gap, index === 0 ? offset : this.#lastBefore(next, offset));
      return { at, isExact: isExact && index === 0 };
    }
    return undefined;
  }

  #offsetsOf(name: number): number[] {
    const offsets =
      this.#offsets.get(name) ?? this.#table.indexesOf(name).map((index) => this.#landmarks[index]?.[1] ?? 0);
    this.#offsets.set(name, offsets);
    return offsets;
  }

  /** The landmark before the one with this label, if that comes soon after the offset. */
  #lastBefore(name: number | undefined, from: number): number {
    for (let [at, steps] = [from, 0]; steps < LANDMARKS_SEARCHED; steps++) {
      const following = this.#following(at);
      if (following?.[0] === name) return at;
      at = following?.[1] ?? at;
    }
    return from;
  }

  #following(at: number): [number, number] | undefined {
    return this.#landmarks[firstIndex(this.#landmarks, ([, offset]) => offset > at)];
  }

  #nearest(at: number): [number, number][] {
    const count = firstIndex(this.#landmarks, ([, offset]) => offset > at);
    return this.#landmarks.slice(Math.max(0, count - LANDMARKS_RECORDED), count).toReversed();
  }

  /**
   * Skips as many whole lines of the gap as are still there. Commas are ignored, since they change with the neighbours.
   */
  #past(gap: string, from: number): { at: number; isExact: boolean } {
    let [at, settled] = [from, from];
    for (let index = 0; index < gap.length;) {
      if (shapeOf(this.#text[at] ?? "") === gap[index]) {
        at++;
        if (gap[index++] === "\n") settled = at;
      } else if (this.#text[at] === ",") at++;
      else if (gap[index] === ",") index++;
      else return { at: settled, isExact: false };
    }
    return { at, isExact: true };
  }
}

function shapeOf(text: string): string {
  return text.replace(/[^\s,]/g, "x");
}
