// What the simulated package and account tools share. An `actor` is a process of Lightfoot's, or someone else's shell.
import { sawToolWrite } from "../oracle/system-witness.ts";

/** Someone else, whom no crash or fault interrupts. */
export const someoneIn = (world) => ({ world, by: "others", effect() {}, commandFault() {} });

export const exit = (exitCode, stdout = "", stderr = "") => ({ exitCode, stdout, stderr });

export const lines = (all) => all.map((line) => `${line}\n`).join("");

/** These tools sync what they write, so each write lasts at once. Without `node`, the path is removed. */
export function put({ world, by }, path, node) {
  const change = () => world.disk.put(path, node, ++world.now);
  if (by === "others") change();
  else world.witness.watchChange(world, path, change);
  sawToolWrite(world, path);
}

export function write(actor, path, bytes) {
  if (actor.world.disk.text(path) !== bytes)
    put(actor, path, bytes === undefined ? undefined : { type: "file", bytes });
}

/** The words after `--`, or else those that are not flags. */
export function operandsOf(words) {
  const end = words.indexOf("--");
  return end < 0 ? words.filter((word) => !word.startsWith("-")) : words.slice(end + 1);
}
