// Ansible reads the values of an INI inventory as Python literals, and takes what is none for text.
import { MAX_DEPTH } from "#config/documents/limits.ts";
import type { Position } from "#model/diagnostic.ts";
import { floatOf, integerOf, keyOf, type Table, type Value } from "./values.ts";

const DIGITS = String.raw`\d(?:_?\d)*`;
const EXPONENT = `e[-+]?${DIGITS}`;
const FLOAT = new RegExp(
  String.raw`(?:(?:${DIGITS})?\.${DIGITS}|${DIGITS}\.)(?:${EXPONENT})?|${DIGITS}${EXPONENT}`,
  "iy",
);
const INTEGER = /0x(?:_?[\da-f])+|0o(?:_?[0-7])+|0b(?:_?[01])+|[1-9](?:_?\d)*|0(?:_?0)*/iy;
const STRING = /(?:br|rb|[rub])?("""|'''|"|')((?:\\.|[^\\])*?)\1/isy;
const ESCAPE = /\\(?:[0-7]{1,3}|x[\da-fA-F]{2}|u[\da-fA-F]{4}|U000[\da-fA-F]{5}|.)/gs;
const ESCAPES = new Map(
  Array.from("\\'\"abfnrtv", (letter, index) => [letter, "\\'\"\x07\b\f\n\r\t\v"[index]!]),
);
const CONSTANTS: Record<string, Value> = { True: true, False: false, None: null };

/** It is thrown for most values, so it is made once. */
const NO_LITERAL = new Error("not a Python literal");

export function literalOrText(text: string, at: Position): Value {
  let offset = 0;

  function take(token: RegExp): RegExpExecArray | null {
    while (text[offset] === " " || text[offset] === "\t") offset++;
    token.lastIndex = offset;
    const match = token.exec(text);
    if (match) offset = token.lastIndex;
    return match;
  }

  /** Calls `item` for each of them up to `end`. True if the last had a comma after it. */
  function commaList(end: RegExp, item: () => void): boolean {
    while (!take(end)) {
      item();
      if (take(/,/y)) continue;
      if (take(end)) return false;
      throw NO_LITERAL;
    }
    return true;
  }

  function tuple(end: RegExp, depth: number): Value {
    const items: Value[] = [];
    const hasComma = commaList(end, () => items.push(value(depth)));
    return items.length === 1 && !hasComma ? items[0]! : items;
  }

  function value(depth: number): Value {
    if (depth > MAX_DEPTH) throw NO_LITERAL;
    if (take(/\(/y)) return tuple(/\)/y, depth + 1);
    if (take(/\[/y)) {
      const items: Value[] = [];
      commaList(/\]/y, () => items.push(value(depth + 1)));
      return items;
    }
    if (!take(/\{/y)) return scalar();
    const table: Table = new Map();
    commaList(/\}/y, () => {
      const key = keyOf(value(depth + 1));
      if (key === undefined || !take(/:/y)) throw NO_LITERAL;
      table.set(key, { value: value(depth + 1), at });
    });
    return table;
  }

  function scalar(): Value {
    const pieces: string[] = [];
    for (let piece = take(STRING); piece; piece = take(STRING))
      pieces.push(/^b?r/i.test(piece[0]) ? piece[2]! : piece[2]!.replace(ESCAPE, unescaped));
    if (pieces.length > 0) return pieces.join("");
    const constant = take(/True|False|None/y);
    if (constant) return CONSTANTS[constant[0]]!;
    const isNegative = take(/[-+]/y)?.[0] === "-";
    const float = take(FLOAT)?.[0];
    if (float) return floatOf(Number(float.replaceAll("_", "")) * (isNegative ? -1 : 1), text);
    const integer = take(INTEGER)?.[0];
    if (integer === undefined) throw NO_LITERAL;
    return integerOf(integer, isNegative);
  }

  try {
    return /^\s*(#|$)/.test(text) ? text : tuple(/(?:#.*)?$/sy, 0);
  } catch (error) {
    if (error !== NO_LITERAL) throw error;
    return text;
  }
}

function unescaped(escape: string): string {
  const letter = escape[1]!;
  if (/[0-7]/.test(letter)) return String.fromCodePoint(parseInt(escape.slice(1), 8));
  if (!/[xuU]/.test(letter)) return ESCAPES.get(letter) ?? escape;
  if (escape.length === 2) throw NO_LITERAL;
  return String.fromCodePoint(parseInt(escape.slice(2), 16));
}
