import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

/** Passes come in runs, and only the last is followed by a collection. */
const IDLE_AFTER_MS = 500;

/**
 * Left alone, V8 sizes the heap for speed, and an agent that has made a few passes idles at twice the memory.
 * Gives the function to call after each pass.
 */
export function keepMemorySmall(): () => void {
  for (const flag of ["--semi-space-growth-factor=1", "--optimize-for-size", "--no-opt", "--expose-gc"])
    setFlagsFromString(flag);
  const collect = runInNewContext("gc") as () => void;
  const timer = setTimeout(() => collect(), IDLE_AFTER_MS).unref();
  return () => void timer.refresh();
}
