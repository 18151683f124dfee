import { Refusal } from "../../kinds/fields.ts";
import { inMebibytes } from "../../../model/bytes.ts";
import { interpolate, type Variables } from "./interpolate.ts";

/** More than the kernel passes to a process. */
const MAX_LENGTH = 2 * 1024 * 1024;
const GAP = /(?:\s+|#.*)*/y;
const NAME = /(?:export[ \t]+)?([\w.[\]-]+)[ \t]*(?:([=:])[ \t]*|$)/my;
const VALUE = /"((?:[^"\\]|\\[^])*)"|'((?:[^'\\]|\\[^])*)'|(?!["'])(.*)/y;
const ESCAPES: Record<string, string> = {
  a: "\x07",
  b: "\b",
  f: "\f",
  n: "\n",
  r: "\r",
  t: "\t",
  v: "\v",
  $: "$$",
  '"': '"',
  "\\": "\\",
};

/** An env file as Compose reads it, with quotes, escapes, comments and variables. `outer` wins over its earlier lines. */
export function parseDotenv(written: string, outer: Variables): Map<string, string> | Refusal {
  if (written.length > MAX_LENGTH) return new Refusal(`is larger than ${inMebibytes(MAX_LENGTH)}`);
  const text = written.replaceAll("\r\n", "\n");
  const values = new Map<string, string>();
  const variables: Variables = {
    ...outer,
    get: (name) => outer.get(name) ?? values.get(name),
  };
  let at = 0;
  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    at += match?.[0].length ?? 0;
    return match;
  };
  const onThisLine = (message: string, hint?: string): Refusal =>
    new Refusal(`${message}, on its line ${text.slice(0, at).split("\n").length}`, hint);
  for (take(GAP); at < text.length; take(GAP)) {
    const [, name, separator] = take(NAME) ?? [];
    if (name === undefined) return onThisLine("has something other than NAME=value");
    const spelled = separator === undefined ? undefined : take(VALUE);
    if (spelled === null) return onThisLine("has an unclosed quote");
    const value = spelled === undefined ? outer.get(name) : valueOf(spelled, variables);
    if (value instanceof Refusal) return onThisLine(value.message, value.hint);
    if (value !== undefined) values.set(name, value);
  }
  return values;
}

function valueOf([, double, single, bare]: RegExpExecArray, variables: Variables): string | Refusal {
  if (single !== undefined) return single.replaceAll("\\'", "'");
  const text = double?.replace(/\\(.)/g, (escape, letter: string) => ESCAPES[letter] ?? escape);
  return interpolate(text ?? bare!.split(" #", 1)[0]!.trimEnd(), variables);
}
