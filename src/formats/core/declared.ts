import type { KeySpelling } from "#model/part.ts";
import type { Value } from "#model/value.ts";
import { isTable, listOf, type Table } from "./collections.ts";
import { type Format, FormatError, type Put } from "./document.ts";
import { blockText, isMarker } from "./lined-document.ts";

export interface EditEntry {
  set?: Record<string, Value>;
  add?: Record<string, Value>;
  remove?: KeySpelling[];
  lines?: string[];
  block?: string;
}

export interface DeclaredParts {
  puts: Put[];
  /** These stay as written, since the path that a dotted key means depends on the file. */
  removals: KeySpelling[];
}

/** The parts that an entry declares. Throws for each mistake that can be found without reading the file. */
export function declaredParts(format: Format, entry: EditEntry, blockName: string): DeclaredParts {
  const { set, add, remove = [], lines = [], block } = entry;
  if (!format.hasLines && (lines.length > 0 || block !== undefined)) {
    throw new FormatError("the lines of a JSON file do not stand on their own: use set or add");
  }
  for (const key of remove) {
    if (key.length === 0) throw new FormatError("a key cannot be empty");
    format.path?.(typeof key === "string" ? [key] : key);
  }
  const puts = [
    ...(set ? format.set(set) : []),
    ...(add ? format.add(add) : []),
    ...lines.map((line) => linePut(format, line)),
    ...(block === undefined ? [] : [blockPut(blockName, block)]),
  ];
  return { puts, removals: remove };
}

function linePut(format: Format, line: string): Put {
  if (line.trim() === "") throw new FormatError("a blank line cannot be owned: use block");
  if (/[\r\n]/.test(line)) throw new FormatError("a line holds a line break: list each line, or use block");
  if (isMarker(line)) throw new FormatError("a line looks like one of the comments that mark a block");
  format.checkLine?.(line);
  return { part: { type: "line", line }, value: true };
}

function blockPut(name: string, block: string): Put {
  const text = blockText(block);
  if (text.split("\n").some(isMarker))
    throw new FormatError("the block holds one of the comments that mark a block");
  return { part: { type: "block", name }, value: text };
}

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
