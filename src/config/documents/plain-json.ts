import { MAX_VALUES } from "./limits.ts";

const NUMBER = /-?\d[\d.eE+-]*/y;

/**
 * The value of a text that is one JSON document, or of several as a list, read several times faster than as YAML. Undefined wherever
 * `JSON.parse` would hide something (a repeated key, a number's spelling), or the text has an error to place.
 */
export function parsePlainJson(text: string): unknown {
  const outline = /^\s*[[{]/.test(text) ? outlineOf(text) : undefined;
  if (outline === undefined) return undefined;
  try {
    const { keys, starts } = outline;
    const values = starts.map((start, index): unknown =>
      JSON.parse(text.slice(index && start, starts[index + 1])),
    );
    return keys === countKeys(values) ? (values.length === 1 ? values[0] : values) : undefined;
  } catch {
    // Also where the text is nested too deeply for the stack.
    return undefined;
  }
}

/** Undefined at a number that would not print as written, and at too many values, since `JSON.parse` cannot be stopped. */
function outlineOf(text: string): { keys: number; starts: number[] } | undefined {
  const starts: number[] = [];
  let [keys, values, depth] = [0, 0, 0];
  for (let at = 0; at < text.length; at++) {
    const character = text[at]!;
    if (character === '"') at = closingQuote(text, at);
    else if (character === ":") keys++;
    else if (character === "," || character === "[" || character === "{") {
      if (++values > MAX_VALUES) return undefined;
      // As jq prints them, one after another.
      if (character !== "," && depth++ === 0) starts.push(at);
    } else if (character === "]" || character === "}") depth--;
    else if (character === "-" || (character >= "0" && character <= "9")) {
      NUMBER.lastIndex = at;
      const number = NUMBER.exec(text)?.[0];
      if (String(Number(number)) !== number) return undefined;
      at += number.length - 1;
    }
  }
  return { keys, starts };
}

function closingQuote(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text[at - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return text.length;
}

/** Leaves out `__proto__`, so that the YAML reader gets to refuse it. */
function countKeys(value: unknown): number {
  if (typeof value !== "object" || value === null) return 0;
  const members = Object.values(value);
  let count = Array.isArray(value) ? 0 : members.length - Number(Object.hasOwn(value, "__proto__"));
  for (const member of members) count += countKeys(member);
  return count;
}
