import type { Value } from "../../model/value.ts";
import { isTable } from "../core/collections.ts";
import { FormatError } from "../editing.ts";
import { quotedString, rawText } from "../tree/values.ts";

export interface Style {
  eol: string;
  /** What a table adds to the indentation of its key. */
  step: string;
  /** What a list adds: often nothing. */
  listStep: string;
}

/** Text that no version of YAML, in block or flow style, takes for anything else. */
const PLAIN = /^(?!(?:y|n|yes|no|on|off|true|false|null)$)[a-z_/](?:[\w./@+=-]|[ :](?=[\w/]))*$/i;

/** On one line. A string keeps the kind of quotes that it had, where they can hold it. */
export function flow(value: Value, quote?: string): string {
  if (typeof value === "string") {
    if (quote === "'" && /^[ -~]*$/.test(value)) return `'${value.replaceAll("'", "''")}'`;
    return quote !== '"' && PLAIN.test(value) ? value : quotedString(value);
  }
  // YAML 1.1 takes 1e-7 for text.
  if (typeof value === "number") return String(value).replace(/^(-?\d+)e/, "$1.0e");
  if (typeof value !== "object" || value === null) return String(value);
  if (Array.isArray(value)) return `[${value.map((item) => flow(item)).join(", ")}]`;
  if ("$tag" in value) throw new FormatError("a value with a tag cannot be written");
  const entries = Object.entries(value).map(([key, inner]) => `${flow(key)}: ${flow(inner)}`);
  return rawText(value, "$number") ?? `{${entries.join(", ")}}`;
}

/** What follows the colon of a key at this indentation, without the last line end. */
export function afterColon(value: Value, indent: string, style: Style): string {
  if (!hasEntries(value)) return ` ${flow(value)}`;
  return style.eol + block(value, indent + (Array.isArray(value) ? style.listStep : style.step), style);
}

/** A table or a list, one entry a line, without the last line end. */
export function block(value: Value, indent: string, style: Style): string {
  const inner = `${indent}  `;
  const lines = Array.isArray(value)
    ? value.map(
        (item) => `- ${hasEntries(item) ? block(item, inner, style).slice(inner.length) : flow(item)}`,
      )
    : Object.entries(value ?? {}).map(
        ([key, each]) => `${flow(key)}:${afterColon(each as Value, indent, style)}`,
      );
  return lines.map((line) => indent + line).join(style.eol);
}

function hasEntries(value: Value): boolean {
  if (!isTable(value)) return Array.isArray(value) && value.length > 0;
  return Object.keys(value).length > 0 && !("$tag" in value) && rawText(value, "$number") === undefined;
}
