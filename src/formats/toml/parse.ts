import type { AST } from "toml-eslint-parser";
import { loadLibrary } from "#model/library.ts";
import { once } from "#model/once.ts";
import type { Value } from "#model/value.ts";
import { firstIndex, setAt, valueAt, type Table } from "../core/collections.ts";
import { FormatError, type Span } from "../core/document.ts";
import { tooDeep } from "../core/limits.ts";
import { lineNumber, lineStart, nextLine } from "../core/lines.ts";
import { exactNumber, MAX_DEPTH, scalar, type NodeEntry, type TreeNode } from "../tree/nodes.ts";

const library = once(() => loadLibrary("toml-eslint-parser"));

/** The text before the first header, or a header with its keys. */
export interface Section {
  path: string[];
  /** A `[[table]]`, or a table inside one. No path leads to its keys. */
  isInList: boolean;
  header: Span;
  /** Up to the next header. */
  body: Span;
  /** With their whole paths as keys. */
  entries: NodeEntry[];
  /** The end of its last line that is no comment. */
  last: number;
}

export interface TomlFile {
  root: TreeNode;
  /** The first is the text before any header. */
  sections: Section[];
}

export function parseToml(text: string): TomlFile {
  const { body, tokens } = programOf(text);
  const commas = tokens
    .filter(({ type, value }) => type === "Punctuator" && value === ",")
    .map(({ range }) => range[0]);
  const value: Table = {};
  const statements = body[0].body;
  const section = (
    path: string[],
    header: Span,
    pairs: AST.TOMLKeyValue[],
    resolved: (string | number)[],
  ): Section => {
    const table = tableAt(value, resolved);
    const entries = pairs.map((pair) => entryOf(pair, commas, 0));
    for (const { keys, node } of entries) setAt(table, keys, node.value);
    const last = entries.at(-1);
    return {
      path,
      isInList: resolved.length > path.length,
      header,
      body: { start: header.end, end: text.length },
      entries: entries.map((entry) => ({ ...entry, keys: [...path, ...entry.keys] })),
      last: last ? nextLine(text, last.end) : header.end,
    };
  };
  const sections = [
    section(
      [],
      { start: 0, end: 0 },
      statements.filter((each) => each.type === "TOMLKeyValue"),
      [],
    ),
  ];
  for (const table of statements.filter((each) => each.type === "TOMLTable")) {
    const header = { start: lineStart(text, table.range[0]), end: nextLine(text, table.key.range[1]) };
    (sections.at(-1) as Section).body.end = header.start;
    sections.push(section(keysOf(table.key), header, table.body, table.resolvedKey));
  }
  const entries = sections.flatMap((each) => (each.isInList ? [] : each.entries));
  return { sections, root: { type: "table", isBlock: true, start: 0, end: text.length, value, entries } };
}

function programOf(text: string): AST.TOMLProgram {
  const { parseTOML, ParseError } = library();
  try {
    // The library refuses the lone surrogates that stand for bytes which are not UTF-8, even in a comment.
    return parseTOML(text.replace(/[\udc80-\udcff]/gu, "\ufffd"), { tomlVersion: "1.1" });
  } catch (error) {
    if (!(error instanceof ParseError)) throw error;
    // A few of the library's messages quote a character of the file.
    const problem = /^[a-z ,()-]+$/i.test(error.message) ? `: ${error.message.toLowerCase()}` : "";
    throw new FormatError(`it is not valid TOML${problem}`, lineNumber(text, error.index));
  }
}

/** Makes the tables and lists on the way to a header's table. */
function tableAt(root: Table, resolved: (string | number)[]): Table {
  let at: Value = root;
  for (const [index, key] of resolved.entries()) {
    const fresh = typeof resolved[index + 1] === "number" ? [] : {};
    if (typeof key === "number") at = (at as Value[])[key] ??= fresh;
    else {
      if (valueAt(at, [key]) === undefined) setAt(at as Table, [key], fresh);
      at = valueAt(at, [key]) as Value;
    }
  }
  return at as Table;
}

function entryOf(source: AST.TOMLKeyValue | AST.TOMLContentNode, commas: number[], depth: number): NodeEntry {
  const [start, end] = source.range;
  const isPair = source.type === "TOMLKeyValue";
  if (depth > MAX_DEPTH) throw tooDeep(source.loc.start.line);
  return {
    start,
    end,
    keys: isPair ? keysOf(source.key) : [],
    node: nodeOf(isPair ? source.value : source, commas, depth),
  };
}

function nodeOf(source: AST.TOMLContentNode, commas: number[], depth: number): TreeNode {
  const [start, end] = source.range;
  if (source.type === "TOMLValue") return scalar({ start, end }, valueOf(source));
  const children = source.type === "TOMLArray" ? source.elements : source.body;
  const entries = children.map((child, index) => {
    const comma = commas[firstIndex(commas, (at) => at >= child.range[1])] ?? end;
    return {
      ...entryOf(child, commas, depth + 1),
      comma: comma < (children[index + 1]?.range[0] ?? end) ? comma : undefined,
    };
  });
  if (source.type === "TOMLArray")
    return { type: "list", start, end, entries, value: entries.map(({ node }) => node.value) };
  const value: Table = {};
  for (const { keys, node } of entries) setAt(value, keys, node.value);
  return { type: "table", start, end, entries, value };
}

function keysOf({ keys, loc }: AST.TOMLKey): string[] {
  if (keys.length > MAX_DEPTH) throw tooDeep(loc.start.line);
  return keys.map((key) => (key.type === "TOMLBare" ? key.name : key.value));
}

function valueOf(source: AST.TOMLValue): Value {
  if (source.kind === "string")
    return source.multiline ? source.value.replaceAll("\r\n", "\n") : source.value;
  if (source.kind === "boolean") return source.value;
  if (source.kind === "integer") return exactNumber(source.bigint);
  if (source.kind === "float")
    return Number.isFinite(source.value) ? source.value : { $number: source.number };
  return { $date: source.datetime.replace(" ", "T") };
}
