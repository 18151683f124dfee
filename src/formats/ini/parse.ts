import { must } from "#model/bug.ts";
import { groupBy } from "#model/group-by.ts";
import type { Value } from "#model/value.ts";
import { oneOrAll, pathKey, setAt, type Table } from "../core/collections.ts";
import { FormatError, type Span } from "../core/document.ts";
import { UNKNOWN, unknownLine, type KeySetting } from "../core/keyed.ts";
import { tooDeep } from "../core/limits.ts";
import { indentAt, lineFrom, lineNumber, nextLine, skipBlanks, type Line } from "../core/lines.ts";
import { REPEATABLE_SECTION, type IniDialect } from "./dialects.ts";

export interface IniSetting extends KeySetting {
  /** The offset of its `=`. */
  equals?: number;
}

/** The text before the first header, a section, or a group in braces as krb5 has them. */
export interface IniScope {
  path: string[];
  header: Span;
  /** Up to the next header or the closing brace. */
  body: Span;
  closing?: Span;
  /** Its own, without those of its groups. */
  settings: IniSetting[];
  /** The end of its last setting or group, or else of its header. */
  last: number;
}

export interface IniFile {
  settings: IniSetting[];
  /** In the order of their headers. The first is the text before them all. */
  scopes: IniScope[];
}

const HEADER = /^\[(.*?)\]\s*(?:[#;].*)?$/s;
const DIRECTIVE = /^(?:[!.]include(?:dir)?|include(?:dir)?|module)[ \t]+[^=\s]/;
const BARE_KEY = /^[\w.-]+$/;

export function parseIni(text: string, dialect: IniDialect): IniFile {
  const parser = new Parser(text, dialect);
  for (let at = 0; at < text.length;) at = parser.take(lineFrom(text, at));
  parser.endSection(text.length);
  return parser;
}

class Parser implements IniFile {
  readonly settings: IniSetting[] = [];
  readonly scopes: IniScope[] = [];
  readonly #open: IniScope[] = [];
  readonly #text: string;
  readonly #dialect: IniDialect;

  constructor(text: string, dialect: IniDialect) {
    this.#text = text;
    this.#dialect = dialect;
    this.#begin([], { start: 0, end: 0 });
  }

  /** Returns where the next statement starts. */
  take(line: Line): number {
    const content = line.content.trim();
    if (content === "" || isComment(content)) return line.end;
    const scope = this.#open.at(-1) as IniScope;
    const mayBeGroup = content.endsWith("{") && !this.#dialect.lacks.includes("groups");
    const group = mayBeGroup ? /^([^=]+)=\s*\{$/.exec(content)?.[1]?.trim() : undefined;
    if (content.startsWith("[")) this.#beginSection(line, content);
    else if (group !== undefined && scope.path.length > 0) this.#begin([...scope.path, group], line);
    else if (/^\}\*?$/.test(content) && this.#open.length > 1) this.#endGroup(line);
    else if (DIRECTIVE.test(content)) this.settings.push(unknownLine(line, content));
    else {
      const setting = this.#settingFrom(line, scope.path) ?? unknownLine(line, content, scope.path);
      this.settings.push(setting);
      scope.settings.push(setting);
      return (scope.last = setting.end);
    }
    return line.end;
  }

  endSection(at: number): void {
    const scope = this.#open.pop() as IniScope;
    if (this.#open.length > 0)
      throw new FormatError("this { is not closed", lineNumber(this.#text, scope.header.start));
    scope.body.end = at;
  }

  #beginSection(line: Line, content: string): void {
    const name = HEADER.exec(content)?.[1]?.trim();
    if (!name) throw new FormatError("a section's header must be [NAME]", lineNumber(this.#text, line.start));
    this.endSection(line.start);
    this.#begin([this.#dialect.foldSection(name)], line);
  }

  #begin(path: string[], { start, end }: Span): void {
    if (path.length > 32) throw tooDeep(lineNumber(this.#text, start));
    const scope = { path, header: { start, end }, body: { start: end, end }, settings: [], last: end };
    this.scopes.push(scope);
    this.#open.push(scope);
  }

  #endGroup(line: Line): void {
    const group = this.#open.pop() as IniScope;
    group.body.end = line.start;
    group.closing = line;
    (this.#open.at(-1) as IniScope).last = line.end;
  }

  #settingFrom(line: Line, scope: string[]): IniSetting | undefined {
    const { start, content } = line;
    const dialect = this.#dialect;
    const hash = dialect.flagComment ? content.search(dialect.flagComment) : -1;
    const code = hash === -1 ? content : content.slice(0, hash);
    const equals = code.search(dialect.separator ?? /=/);
    const name = (equals === -1 ? code : code.slice(0, equals)).trim();
    const path = [...scope, scope.length > 0 ? dialect.fold(name) : dialect.foldSection(name)];
    if (equals !== -1)
      return name
        ? { start, path, equals: start + equals, ...this.#valueFrom(line, start + equals + 1) }
        : undefined;
    const comment = hash === -1 ? undefined : start + hash;
    return BARE_KEY.test(name)
      ? { start, end: line.end, path, value: null, source: line, comment }
      : undefined;
  }

  #valueFrom(line: Line, from: number): Pick<KeySetting, "value" | "source" | "end" | "comment"> {
    const [text, pattern] = [this.#text, this.#dialect.value];
    const start = skipBlanks(text, from);
    if (!pattern) return continuedValue(text, line, start, this.#dialect);
    pattern.lastIndex = start;
    const matched = pattern.exec(text)?.[0] ?? "";
    const [source, stop] = [matched.trimEnd(), start + matched.length];
    return {
      value: this.#dialect.read(source.replaceAll("\r\n", "\n")),
      source: { start, end: start + source.length },
      end: nextLine(text, stop),
      comment: isComment(text[stop] ?? "") ? stop : undefined,
    };
  }
}

/** A value may continue after a backslash, as in systemd, or on lines that are indented further, as in Python. */
function continuedValue(
  text: string,
  first: Line,
  start: number,
  dialect: IniDialect,
): Pick<KeySetting, "value" | "source" | "end" | "comment"> {
  const { joinsLines, indented, inlineComment } = dialect;
  const codeOf = ({ content }: Line): string =>
    content.slice(0, inlineComment?.exec(content)?.index).trimEnd();
  const depth = indentAt(text, first.start).length;
  let [value, last, piece] = [
    "",
    first,
    codeOf(first)
      .slice(start - first.start)
      .trim(),
  ];
  for (let next = first; next.end < text.length;) {
    next = lineFrom(text, next.end);
    const content = codeOf(next).trim();
    const isDeeper = indentAt(text, next.start).length > depth;
    if (joinsLines && endsInBackslash(piece)) {
      if (isComment(content)) continue;
      value += `${piece.slice(0, -1).trimEnd()} `;
    } else if (indented === "all" && (content === "" || isComment(content))) continue;
    else if (isDeeper && (indented === "all" || (indented && isUnkeyed(content)))) value += `${piece}\n`;
    else break;
    [last, piece] = [next, content];
  }
  const end = Math.max(start, last.start + codeOf(last).length);
  const rest = skipBlanks(text, end);
  return {
    value: dialect.read((value + piece).trim()),
    source: { start, end },
    end: last.end,
    comment: isComment(text[rest] ?? "") ? rest : undefined,
  };
}

function endsInBackslash(piece: string): boolean {
  let count = 0;
  while (piece[piece.length - 1 - count] === "\\") count++;
  return count % 2 === 1;
}

function isUnkeyed(content: string): boolean {
  return !/^(?:$|[#;[}!]|[^=/]*=)/.test(content) && !DIRECTIVE.test(content);
}

function isComment(content: string): boolean {
  return content.startsWith("#") || content.startsWith(";");
}

/** Distinguishes `password` from `password=`. No real value can equal it, since values are trimmed. */
const STANDS_ALONE = " (no value)";

/**
 * `{section: {key: string | string[]}}`. Keys before the first header are in the section "", the parts of a
 * key in braces are joined by dots, and the key "" has the lines that are not understood.
 */
export function meaningOf({ settings, scopes }: IniFile): Table {
  const entries = settings.map(({ path, value }) => ({ path: regular(path), value: value ?? STANDS_ALONE }));
  // An included file overrides the keys before it, and is overridden by those after it.
  for (const names of keysAfterDirectives(settings)) entries.push({ path: [UNKNOWN, UNKNOWN], value: names });
  const meaning: Table = {};
  for (const { path, settings: own } of scopes.filter((scope) => scope.path.length === 1)) {
    setAt(meaning, path, {});
    if (REPEATABLE_SECTION.test(path.join("")))
      entries.push({ path: [...path, UNKNOWN], value: namesOf(own) });
  }
  return tableOf(entries, meaning);
}

/** Each key's value, or all its values in order. */
export function tableOf(entries: { path: string[]; value: Value }[], table: Table = {}): Table {
  for (const same of groupBy(entries, ({ path }) => pathKey(path)).values()) {
    setAt(
      table,
      must(same[0], "a group's first entry").path,
      oneOrAll(same.map(({ value }) => value)) ?? null,
    );
  }
  return table;
}

function regular(path: string[]): string[] {
  const [section = "", ...key] = path;
  return key.length === 0 ? ["", section] : [section, key.join(".")];
}

function keysAfterDirectives(settings: KeySetting[]): string[] {
  const runs: KeySetting[][] = [];
  for (const setting of settings) {
    if (setting.path[0] === UNKNOWN) runs.push([]);
    else runs.at(-1)?.push(setting);
  }
  return runs.map(namesOf);
}

function namesOf(settings: KeySetting[]): string {
  return JSON.stringify(settings.map(({ path }) => path.join(".")).toSorted());
}
