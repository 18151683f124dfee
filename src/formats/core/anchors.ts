import { firstIndex } from "./collections.ts";
import { label } from "./digests.ts";
import type { Landmark } from "./document.ts";
import { HashTable } from "./hash-table.ts";
import { linesOf, lineStart, nextLine } from "./lines.ts";

/** The way to an offset from the landmarks before it. It holds none of the file's text. */
interface Bearing {
  /** Nearest first: each one's label, and which of that label it is. */
  after: [label: number, occurrence: number][];
  /** The label of the landmark that follows it. */
  next?: number | undefined;
  /** The shape of the text between the nearest and the offset. */
  gap: string;
}

/** An offset, told in a way that outlasts others' edits. */
export interface Anchor {
  keys?: Bearing;
  lines?: Bearing;
  startsLine: boolean;
}

/** More than one, in case someone removes the nearest. */
const LANDMARKS_KEPT = 3;
const LANDMARKS_SEARCHED = 20;
const LONGEST_USEFUL_GAP = 500;

/** Keys outlast a change of their values. Lines serve where the file is next opened in another format. */
export class Anchors {
  readonly #text: string;
  readonly #keys: Chart;
  readonly #lines: Chart;

  constructor(text: string, keys: Landmark[]) {
    const lines: Landmark[] = [];
    for (const { content, end } of linesOf(text)) if (/\w/.test(content)) lines.push([label(content), end]);
    this.#text = text;
    this.#keys = new Chart(text, keys);
    this.#lines = new Chart(text, lines);
  }

  anchorAt(at: number): Anchor {
    const [byKeys, byLines] = [this.#keys.distanceTo(at), this.#lines.distanceTo(at)];
    const limit = Math.max(LONGEST_USEFUL_GAP, Math.min(byKeys, byLines));
    const followsKey = byKeys <= limit && byKeys < at;
    const bearings = {
      ...(followsKey && { keys: this.#keys.bearingOf(at) }),
      ...((byLines <= limit || !followsKey) && { lines: this.#lines.bearingOf(at) }),
    };
    return { ...bearings, startsLine: at === 0 || this.#text[at - 1] === "\n" };
  }

  offsetOf({ keys, lines, startsLine }: Anchor): number | undefined {
    const fixes = [keys && this.#keys.follow(keys), lines && this.#lines.follow(lines)].flatMap(
      (fix) => fix ?? [],
    );
    const at = (fixes.find(({ isExact }) => isExact) ?? fixes[0])?.at;
    if (at === undefined || !startsLine) return at;
    return lineStart(this.#text, at) === at ? at : nextLine(this.#text, at);
  }
}

class Chart {
  readonly #text: string;
  readonly #landmarks: [label: number, offset: number][] = [[0, 0]];
  readonly #table: HashTable;
  readonly #offsets = new Map<number, number[]>();

  constructor(text: string, landmarks: Landmark[]) {
    this.#text = text;
    for (const each of landmarks) {
      this.#landmarks.push(
        typeof each[0] === "string" ? [label(each[0]), each[1]] : (each as [number, number]),
      );
    }
    this.#landmarks.sort((a, b) => a[1] - b[1]);
    this.#table = new HashTable(this.#landmarks.map((landmark) => landmark[0]));
  }

  distanceTo(at: number): number {
    return at - (this.#nearest(at)[0]?.[1] ?? 0);
  }

  bearingOf(at: number): Bearing {
    return {
      after: this.#nearest(at).map(([name, offset]) => [
        name,
        firstIndex(this.#offsetsOf(name), (other) => other >= offset),
      ]),
      next: this.#following(at)?.[0],
      gap: shapeOf(this.#text.slice(at - this.distanceTo(at), at)),
    };
  }

  follow({ after, next, gap }: Bearing): { at: number; isExact: boolean } | undefined {
    for (const [index, [name, occurrence]] of after.entries()) {
      const offset = this.#offsetsOf(name)[occurrence];
      if (offset === undefined) continue;
      // The nearer ones may have been changed, not removed.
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
    return this.#landmarks.slice(Math.max(0, count - LANDMARKS_KEPT), count).toReversed();
  }

  /** Follows the gap for as many whole lines as are still there. Commas come and go with the neighbours. */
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
