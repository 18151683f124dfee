import { MAX_DEPTH, MAX_LINES, MAX_VALUES, TooLarge } from "./limits.ts";

/** A value and its key are a node each, and the parser tries an item of a list twice. */
const MAX_NODES = 2.1 * MAX_VALUES;

/**
 * js-yaml holds an event for every node before it builds any value, and has no limit on them, so a file of tiny values
 * would exhaust the heap. It reads `maxDepth` once for each node, so this stand-in counts the nodes and stops it.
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
