import type { KeySpelling } from "../model/part.ts";
import type { Value } from "../model/value.ts";
import { blockText, isMarker } from "./core/blocks.ts";
import type { Format, Put } from "./core/document.ts";
import { FormatError } from "./editing.ts";

export interface EditEntry {
  set?: Record<string, Value> | undefined;
  add?: Record<string, Value> | undefined;
  remove?: KeySpelling[] | undefined;
  lines?: string[] | undefined;
  block?: string | undefined;
}

export interface DeclaredParts {
  puts: Put[];
  /** Which path a spelling means depends on the file. */
  removals: KeySpelling[];
}

/** Refuses all that can be refused without the file. */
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
