import type { KeySpelling, Part, Placement } from "#model/part.ts";
import type { Value } from "#model/value.ts";
import { blockText, isMarker } from "./blocks.ts";
import { isTable, listOf, type Table } from "./collections.ts";
import { type Format, FormatError, type Put } from "./document.ts";
import { matcherOf } from "./patterns.ts";

export interface EditEntry {
  set?: Record<string, Value>;
  add?: Record<string, Value>;
  remove?: KeySpelling[];
  lines?: string[];
  block?: string;
  replace?: { match: string; line: string }[];
  removeLines?: string[];
  before?: string;
  after?: string;
}

export interface DeclaredParts {
  puts: Put[];
  /** The parts that must be absent. */
  drops: Part[];
  /** These stay as written, since the path that a dotted key means depends on the file. */
  removals: KeySpelling[];
}

/** The parts that an entry declares. Throws for each mistake that can be found without reading the file. */
export function declaredParts(format: Format, entry: EditEntry, blockName: string): DeclaredParts {
  const { set, add, remove = [], lines = [], block, replace = [], removeLines = [] } = entry;
  if (!format.hasLines && (lines.length + replace.length + removeLines.length > 0 || block !== undefined)) {
    throw new FormatError("the lines of a JSON file do not stand on their own: use set or add");
  }
  for (const key of remove) {
    if (key.length === 0) throw new FormatError("a key cannot be empty");
    format.path?.(typeof key === "string" ? [key] : key);
  }
  const placed = placementOf(entry);
  const puts: Put[] = [
    ...(set ? format.set(set) : []),
    ...(add ? format.add(add) : []),
    ...replace.map(({ match, line }): Put => {
      const value = [checkedLine(format, line)];
      return { part: { type: "match", pattern: checkedPattern(match), lines: value, ...placed }, value };
    }),
    ...lines.map((line): Put => ({
      part: { type: "line", line: checkedLine(format, line), ...placed },
      value: true,
    })),
  ];
  if (block !== undefined)
    puts.push({ part: { type: "block", name: blockName, ...placed }, value: checkedBlock(block) });
  const drops = removeLines.map((pattern): Part => ({
    type: "match",
    pattern: checkedPattern(pattern),
    lines: [],
  }));
  return { puts, drops, removals: remove };
}

function placementOf({ before, after }: EditEntry): { place?: Placement } {
  const pattern = before ?? after;
  if (pattern === undefined) return {};
  matcherOf(pattern);
  return { place: { side: before === undefined ? "after" : "before", pattern } };
}

/** An empty variable in a template, or a stray `|`, would otherwise take every line of the file. */
function checkedPattern(pattern: string): string {
  if (["", "any line"].every(matcherOf(pattern)))
    throw new FormatError("a pattern matches every line: to replace the whole file, use files");
  return pattern;
}

function checkedLine(format: Format, line: string): string {
  if (line.trim() === "") throw new FormatError("a blank line cannot be owned: use block");
  if (/[\r\n]/.test(line)) throw new FormatError("a line holds a line break: list each line, or use block");
  if (isMarker(line)) throw new FormatError("a line looks like one of the comments that mark a block");
  format.checkLine?.(line);
  return line;
}

function checkedBlock(block: string): string {
  const text = blockText(block);
  if (text.split("\n").some(isMarker))
    throw new FormatError("the block holds one of the comments that mark a block");
  return text;
}

/** Each value that is not itself a table with keys, and its path. */
export function leaves(table: Table, isWhole?: (table: Table) => boolean): [path: string[], value: Value][] {
  return Object.entries(table).flatMap(([name, value]): [string[], Value][] =>
    isTable(value) && Object.keys(value).length > 0 && !isWhole?.(value)
      ? leaves(value, isWhole).map(([path, leaf]) => [[name, ...path], leaf])
      : [[[name], value]],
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
