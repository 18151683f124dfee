import { inMebibytes } from "../../model/bytes.ts";
import { MAX_TOTAL_BYTES, MAX_TOTAL_VALUES } from "./limits.ts";

/** Counts what the files of one run hold, with their aliases expanded, against the limits of a run. */
export class Allowance {
  values: number;
  characters: number;

  constructor(values = 0, characters = 0) {
    this.values = values;
    this.characters = characters;
  }

  /** The limit that has been passed, if any. */
  get excess(): string | undefined {
    if (this.values > MAX_TOTAL_VALUES) return `more than ${MAX_TOTAL_VALUES} values`;
    return this.characters > MAX_TOTAL_BYTES ? `more than ${inMebibytes(MAX_TOTAL_BYTES)}` : undefined;
  }
}
