// The YAML parser holds all of a text's events before it makes one value, so it has to be stopped from inside.
import { MAX_DEPTH, MAX_LINES, MAX_VALUES, TooLarge } from "./limits.ts";

/** A value and its key are a node each, and the parser tries an item of a list twice. */
const MAX_NODES = 2.1 * MAX_VALUES;

/** The parser has no limit on nodes, but at each it compares its depth with `maxDepth`, which can count them. */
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

/** To place an error takes memory for every line. */
export function refuseManyLines(text: string): void {
  if (text.length <= MAX_LINES) return;
  for (const end of ["\n", "\r"]) {
    let lines = 0;
    for (let at = text.indexOf(end); at !== -1; at = text.indexOf(end, at + 1))
      if (++lines > MAX_LINES) throw new TooLarge(`has more than ${MAX_LINES} lines`);
  }
}
