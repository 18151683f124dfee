import { inMebibytes, MIB } from "#model/bytes.ts";

export const MAX_DEPTH = 64;
export const MAX_DOCUMENTS = 10_000;

/** These limit one file of documents. Values are counted with its aliases expanded. */
export const MAX_DOCUMENT_BYTES = 192 * MIB;
export const MAX_LINES = 10_000_000;
export const MAX_VALUES = 1_000_000;

/** These limit all documents and sources of one run, both as files and with their aliases expanded. */
export const MAX_TOTAL_BYTES = 256 * MIB;
export const MAX_TOTAL_VALUES = 4_000_000;

/** The files, folders and links in the `source` of one entry of `directories`. */
export const MAX_TREE_ENTRIES = 10_000;

/** Checking stops here, since reporting an error takes far longer than checking a good entry. */
export const MAX_ERRORS = 1000;

export const MAX_TEMPLATE_CHARACTERS = 4 * MIB;
/** Liquid's time to parse grows with the square of this. */
export const MAX_TEMPLATE_TAGS = 50_000;
/** The characters and list items that one template's filters, ranges and captures may make. */
export const MAX_TEMPLATE_MEMORY = 16 * MIB;
export const MAX_TEMPLATE_MS = 5000;
/** This limits all templates of one machine. A step is a text, an output, a tag or a turn of a loop. */
export const MAX_TOTAL_TEMPLATE_STEPS = 10_000_000;

export const MAX_RECIPE_DEPTH = 16;
export const MAX_LOOP_ITEMS = 10_000;
/** The entries and uses that all loops and recipes of one machine may make. */
export const MAX_EXPANSION = 100_000;

/** The message follows "the file". */
export class TooLarge extends Error {}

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

/** A value and its key are a node each, and the parser tries an item of a list twice. */
const MAX_NODES = 2.1 * MAX_VALUES;

/**
 * js-yaml holds an event for every node before it builds any value, and has no limit on them: 24 MB of tiny values
 * take it 2.7 GB. It reads `maxDepth` once for each node, so this stand-in counts the nodes and stops it early.
 */
export function countingMaxDepth(): number {
  let nodes = 0;
  const counter = {
    valueOf(): number {
      if (++nodes > MAX_NODES) throw new TooLarge(`holds more than ${MAX_VALUES} values`);
      return MAX_DEPTH;
    },
  };
  return counter as number;
}

/** Finding an error's position takes memory for every line, so their number is limited. */
export function refuseManyLines(text: string): void {
  if (text.length <= MAX_LINES) return;
  for (const end of ["\n", "\r"]) {
    let lines = 0;
    for (let at = text.indexOf(end); at !== -1; at = text.indexOf(end, at + 1))
      if (++lines > MAX_LINES) throw new TooLarge(`has more than ${MAX_LINES} lines`);
  }
}
