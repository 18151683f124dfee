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
