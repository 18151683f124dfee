import type { Value } from "#model/value.ts";
import { isTable, listOf, type Table } from "../core/collections.ts";
import { indentAt } from "../core/lines.ts";
import type { IniSetting, IniScope } from "./parse.ts";

export interface IniStyle {
  eol: string;
  indent: string;
  /** What a group in braces adds to the indentation. */
  step: string;
  equals: string;
}

export function styleOf(
  text: string,
  eol: string,
  model: IniSetting | undefined,
  group: IniScope | undefined,
): IniStyle {
  if (model?.equals === undefined) return { eol, indent: "", step: "  ", equals: "=" };
  const indent = indentAt(text, model.start);
  const before = /[ \t]/.test(text[model.equals - 1] ?? "") ? " " : "";
  const isEmpty = model.source.start === model.source.end;
  const after = isEmpty ? before : " ".repeat(Number(model.source.start > model.equals + 1));
  const inner = group?.settings[0];
  const step =
    group && inner ? indentAt(text, inner.start).slice(indentAt(text, group.header.start).length) : indent;
  return { eol, indent, step: step || "  ", equals: before + text[model.equals] + after };
}

/** The lines that put a table into the scope at the path: keys, and sections or groups for its tables. */
export function linesFor(
  scope: string[],
  content: Value,
  style: IniStyle,
  spell: (path: string[], value: Value) => string,
): string {
  const { eol, indent, step, equals } = style;
  const lines = Object.entries(content as Table).flatMap(([name, value]) => {
    const path = [...scope, name];
    if (!isTable(value)) {
      return listOf(value).map(
        (each) => `${indent}${name}${each === null ? "" : equals + spell(path, each)}`.trimEnd() + eol,
      );
    }
    if (scope.length === 0) return `[${name}]${eol}${linesFor(path, value, style, spell)}`;
    const inner = linesFor(path, value, { ...style, indent: indent + step }, spell);
    return `${indent}${name} = {${eol}${inner}${indent}}${eol}`;
  });
  return lines.join("");
}
