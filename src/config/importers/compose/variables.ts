import { inMebibytes } from "#model/bytes.ts";
import { Refusal } from "../../kinds/fields.ts";

const MAX_NESTING = 32;
const MAX_LENGTH = 4 * 1024 * 1024;
const NAME = /[A-Za-z_]\w*/y;
const OPERATOR = /:?[-+?]/y;
const MALFORMED = new Refusal(
  "has a ${ that does not start a variable",
  "Write ${NAME} or ${NAME:-default}, or $$ for a dollar sign.",
);

export interface Variables {
  get: (name: string) => string | undefined;
  /** Called for one that is used with no default, and is not set. */
  unset: (name: string) => void;
  /** Called for each value that is filled in. */
  filled?: (value: string) => void;
}

function matchAt(pattern: RegExp, text: string, index: number): string | undefined {
  pattern.lastIndex = index;
  return pattern.exec(text)?.[0];
}

/** Compose's `$NAME`, `${NAME}` and `$$`, and `${NAME-x}` with `-`, `+` or `?`, each with or without a colon. */
export function interpolate(text: string, variables: Variables, depth = 0): string | Refusal {
  let result = "";
  let done = 0;
  for (let at = text.indexOf("$"); at >= 0; at = text.indexOf("$", done)) {
    const isBraced = text[at + 1] === "{";
    const name = matchAt(NAME, text, at + 1);
    const end = isBraced ? closingBrace(text, at + 1) : at + (name?.length ?? Number(text[at + 1] === "$"));
    if (end < 0 || depth > MAX_NESTING) return MALFORMED;
    const expression = isBraced ? text.slice(at + 2, end) : name;
    const value = expression === undefined ? "$" : evaluate(expression, variables, depth);
    if (value instanceof Refusal) return value;
    variables.filled?.(value);
    result += text.slice(done, at) + value;
    if (result.length > MAX_LENGTH) return new Refusal("is longer than 4 MiB with its variables filled in");
    done = end + 1;
  }
  return result + text.slice(done);
}

function closingBrace(text: string, opening: number): number {
  for (let at = opening, open = 0; at < text.length; at++) {
    if (text[at] === "{") open++;
    else if (text[at] === "}" && --open === 0) return at;
  }
  return -1;
}

function evaluate(expression: string, variables: Variables, depth: number): string | Refusal {
  const name = matchAt(NAME, expression, 0);
  if (name === undefined) return MALFORMED;
  const value = variables.get(name);
  if (name === expression) {
    if (value === undefined) variables.unset(name);
    return value ?? "";
  }
  const operator = matchAt(OPERATOR, expression, name.length);
  if (operator === undefined) return MALFORMED;
  const isSet = operator.startsWith(":") ? Boolean(value) : value !== undefined;
  const operand = (): string | Refusal =>
    interpolate(expression.slice(name.length + operator.length), variables, depth + 1);
  if (operator.endsWith("+")) return isSet ? operand() : "";
  if (isSet) return value!;
  if (operator.endsWith("-")) return operand();
  return new Refusal(
    `needs the variable ${name}, which has no value`,
    "Set it in the environment, or in .env.",
  );
}

/** This is more than the kernel would pass to a process. */
const MAX_ENV_FILE_LENGTH = 2 * 1024 * 1024;
const GAP = /(?:\s+|#.*)*/y;
const ENV_NAME = /(?:export[ \t]+)?([\w.[\]-]+)[ \t]*(?:([=:])[ \t]*|$)/my;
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
  if (written.length > MAX_ENV_FILE_LENGTH)
    return new Refusal(`is larger than ${inMebibytes(MAX_ENV_FILE_LENGTH)}`);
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
    const [, name, separator] = take(ENV_NAME) ?? [];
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
