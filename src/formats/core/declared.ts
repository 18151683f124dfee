import type { Value } from "../../model/value.ts";
import { FormatError } from "../editing.ts";
import { isTable, listOf, type Table } from "./collections.ts";
import type { Put } from "./document.ts";

/** Each value that is not itself a table with keys, and its path. */
export function leaves(table: Table, above: string[] = []): [path: string[], value: Value][] {
  return Object.entries(table).flatMap(([name, value]): [string[], Value][] =>
    isTable(value) && Object.keys(value).length > 0
      ? leaves(value, [...above, name])
      : [[[...above, name], value]],
  );
}

export function keyPut(path: string[], value: Value): Put {
  return { part: { type: "key", path }, value };
}

export function itemPuts(
  path: string[],
  items: Value,
  check = (_path: string[], item: Value): Value => item,
): Put[] {
  if (isTable(items)) throw new FormatError(`add needs a list of items for ${path.join(".")}`);
  return listOf(items).map((item) => ({
    part: { type: "item", path, item: check(path, item) },
    value: true,
  }));
}

/** The values of a key that takes one line, or one word, for each. */
export function plainTexts(path: string[], values: Value[], check = plainText): string[] {
  if (values.length === 0) throw unwritable(path, "it is an empty list, so use remove");
  return values.map((value) => check(path, value));
}

/** A value of a format in which everything is one line of text. */
export function plainText(path: string[], value: Value): string {
  if (typeof value === "object") throw unwritable(path, "it must be text, a number or a boolean");
  const text = String(value);
  if (/(?!\t)[\p{Cc}\u2028\u2029]/u.test(text))
    throw unwritable(path, "it holds a line break or a control character");
  return text;
}

export function unwritable(path: string[], why: string): FormatError {
  return new FormatError(`the value of ${path.join(".")} cannot be written: ${why}`);
}

export function refusal(message: string): () => never {
  return () => {
    throw new FormatError(message);
  };
}
