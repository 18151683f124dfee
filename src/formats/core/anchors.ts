import { append, firstIndex } from "./collections.ts";
import type { Landmark } from "./document.ts";

/** An offset, told in a way that outlasts others' edits. */
export interface Anchor {
  /** The nearest landmarks before it, nearest first: each one's label, and which of that label it is. */
  after: [label: string, occurrence: number][];
  /** The comments and spacing between the nearest and the offset. */
  gap: string;
}

/** More than one, in case someone removes the nearest. */
const LANDMARKS_KEPT = 3;

export class Anchors {
  readonly #text: string;
  readonly #landmarks: Landmark[];
  readonly #offsets = new Map<string, number[]>();

  constructor(text: string, landmarks: Landmark[]) {
    this.#text = text;
    this.#landmarks = [["", 0] as Landmark, ...landmarks].toSorted((a, b) => a[1] - b[1]);
    for (const [label, offset] of this.#landmarks) append(this.#offsets, label, offset);
  }

  anchorAt(at: number): Anchor {
    const count = firstIndex(this.#landmarks, ([, offset]) => offset > at);
    const nearest = this.#landmarks.slice(Math.max(0, count - LANDMARKS_KEPT), count).toReversed();
    return {
      after: nearest.map(([label, offset]) => [
        label,
        firstIndex(this.#offsets.get(label) ?? [], (other) => other >= offset),
      ]),
      gap: this.#text.slice(nearest[0]?.[1], at),
    };
  }

  offsetOf({ after, gap }: Anchor): number | undefined {
    for (const [label, occurrence] of after) {
      const offset = this.#offsets.get(label)?.[occurrence];
      if (offset !== undefined) return this.#past(gap, offset);
    }
    return undefined;
  }

  /** Follows the gap for as many whole lines as are still there. Commas come and go with the neighbours. */
  #past(gap: string, from: number): number {
    let [at, settled] = [from, from];
    for (let index = 0; index < gap.length;) {
      if (this.#text[at] === gap[index]) {
        at++;
        if (gap[index++] === "\n") settled = at;
      } else if (this.#text[at] === ",") at++;
      else if (gap[index] === ",") index++;
      else return settled;
    }
    return at;
  }
}
