import type { Value } from "#model/value.ts";
import { plainText, unwritable } from "./declared.ts";

/** How one reader turns the text in a file into a value, and how to give it a value. */
export interface Spelling {
  read(source: string): string;
  /** Undefined where the reader has no way to be given this text. `old` is the text that it replaces. */
  write(text: string, old?: string): string | undefined;
  /** Why a value cannot be written. */
  limits?: string;
}

/** No declared value ends like this, since none has a line break. */
const COMPUTED = "\n(computed by its reader)";

/** The value of text that its reader expands, such as `$dir/certs`. It never equals a declared value. */
export function computed(source: string): string {
  return source + COMPUTED;
}

export function spelled(spelling: Spelling, path: string[], value: Value, old?: string): string {
  if (typeof value === "string" && value.endsWith(COMPUTED)) return value.slice(0, -COMPUTED.length);
  const text = spelling.write(plainText(path, value), old);
  if (text === undefined) throw unwritable(path, spelling.limits ?? "its reader has no spelling for it");
  return text;
}

export const same = (text: string): string => text;

export const lowerCase = (text: string): string => text.toLowerCase();

export function doubleQuoted(text: string): string {
  return `"${text.replace(/["\\]/g, "\\$&")}"`;
}

const CONTROLS: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", s: " ", t: "\t" };

/** What a character stands for after a backslash, to a reader that gives only these `letters` a meaning. */
export function escaped(char: string, letters: string): string {
  return (letters.includes(char) ? CONTROLS[char] : undefined) ?? char;
}

export function askForDialect(why: string, examples: string): string {
  return `${why}, and nothing tells which program reads the file: add a dialect, such as ${examples}`;
}
