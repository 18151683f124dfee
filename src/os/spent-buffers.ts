import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { once } from "#model/once.ts";

const COLLECT_AFTER_BYTES = 4 * 1024 * 1024;

const collector = once(() => {
  setFlagsFromString("--expose-gc");
  return runInNewContext("gc") as (options: { type: "minor" }) => void;
});

let spent = 0;

/** A stream gives a new buffer for each chunk. Left alone, V8 lets about 100 MB of them pile up before it frees any. */
export function noteSpent(chunk: Buffer): void {
  if ((spent += chunk.length) < COLLECT_AFTER_BYTES) return;
  spent = 0;
  collector()({ type: "minor" });
}
