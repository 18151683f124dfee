import type { Value } from "#model/value.ts";
import { isTable, nested, pathKey } from "../core/collections.ts";
import { type EditContext, FormatError, insertion, type Note, type TextChange } from "../core/document.ts";
import { lineRemoval, linesAround } from "../core/keyed.ts";
import { indentAt, nextLine, skipBlanks } from "../core/lines.ts";
import { tombstonesUnder } from "../core/tombstones.ts";
import { quotedString, rawText, type Collection, type NodeEntry, type TreePlace } from "../tree/nodes.ts";

/** A table or a list that is laid out by indentation, or a key with nothing after it yet. */
export class BlockCollection implements Collection {
  readonly #text: string;
  readonly #place: TreePlace;
  readonly #style: YamlStyle;

  constructor(text: string, place: TreePlace, style: YamlStyle) {
    this.#text = text;
    this.#place = place;
    this.#style = style;
  }

  append(keys: string[], value: Value, { tombstones }: EditContext): TextChange {
    const { node, path, within } = this.#place;
    const removed = tombstonesUnder(tombstones, path);
    const sibling = removed.find((tombstone) => tombstone.path.length <= path.length + 1)?.text;
    const step = keys.length > 0 ? this.#style.step : this.#style.listStep;
    const [first] = node.entries;
    const indent = first
      ? indentAt(this.#text, first.start)
      : sibling !== undefined
        ? indentAt(sibling, 0)
        : within
          ? indentAt(this.#text, within.entry.start) + step
          : "";
    const lines =
      block(keys.length > 0 ? nested(keys, value) : [value], indent, this.#style) + this.#style.eol;
    const end = first || within ? this.#pastComments(nextLine(this.#text, node.end), indent) : node.end;
    return {
      splices: [insertion(Math.max(end, removed.at(-1)?.at ?? 0), lines, path)],
      group: pathKey(path),
    };
  }

  remove(index: number, context: EditContext): TextChange {
    const { node, path, within } = this.#place;
    const lines = linesAround(this.#text, node.entries[index] as NodeEntry);
    // Without its last entry, a table would read as null.
    const empty: Note = { kind: "empty", path, text: node.type === "list" ? " []" : " {}" };
    return {
      splices: [lineRemoval(this.#text, lines, context)],
      notes: context.isOriginal && within ? [empty] : [],
    };
  }

  /** Comments that are indented further belong to the entry above them. */
  #pastComments(from: number, indent: string): number {
    let at = from;
    while (
      this.#text[skipBlanks(this.#text, at)] === "#" &&
      indentAt(this.#text, at).length > indent.length
    ) {
      at = nextLine(this.#text, at);
    }
    return at;
  }
}

export interface YamlStyle {
  eol: string;
  /** What a table adds to the indentation of its key. */
  step: string;
  /** What a list adds: often nothing. */
  listStep: string;
}

/** Text that every version of YAML reads as a string, in both block and flow style. */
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
export function afterColon(value: Value, indent: string, style: YamlStyle): string {
  if (!hasEntries(value)) return ` ${flow(value)}`;
  return style.eol + block(value, indent + (Array.isArray(value) ? style.listStep : style.step), style);
}

/** A table or a list, one entry a line, without the last line end. */
function block(value: Value, indent: string, style: YamlStyle): string {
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
