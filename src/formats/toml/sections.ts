import { groupBy } from "#model/group-by.ts";
import { once } from "#model/once.ts";
import type { Value } from "#model/value.ts";
import { pathKey, prefixes, type Table } from "../core/collections.ts";
import type { EditContext, Note, Span, TextChange } from "../core/document.ts";
import { deletion, FormatError, insertion, NO_CHANGE } from "../core/document.ts";
import { lineRemoval, linesAround } from "../core/keyed.ts";
import { indentAt } from "../core/lines.ts";
import { startsWith } from "../core/parts.ts";
import {
  aboveSections,
  appendSection,
  hasRemovedKeys,
  isRemovedHeader,
  removeSection,
} from "../core/sections.ts";
import { tombstonesUnder } from "../core/tombstones.ts";
import { quotedString, rawText, type Collection, type NodeEntry } from "../tree/nodes.ts";
import type { Section, TomlFile } from "./parse.ts";

/** The top level of a TOML file: keys on lines of their own, under headers. */
export class Sections implements Collection {
  readonly #text: string;
  readonly #eol: string;
  readonly #file: TomlFile;
  readonly #byPath = once(() => groupBy(this.#file.sections, ({ path }) => pathKey(path)));
  /** The tables that dotted keys define, which can have no header. */
  readonly #dotted = once(() => {
    const tables = this.#file.sections.flatMap(({ path, entries }) =>
      entries.map(({ keys }) => keys.slice(0, path.length + 1)),
    );
    return new Set(tables.map(pathKey));
  });
  readonly #equals = once(() => {
    const entry = this.#file.sections.find(({ entries }) => entries.length > 0)?.entries[0];
    return entry && /\S=$/.test(this.#text.slice(entry.start, entry.node.start)) ? "=" : " = ";
  });

  constructor(text: string, eol: string, file: TomlFile) {
    this.#text = text;
    this.#eol = eol;
    this.#file = file;
  }

  append(path: string[], value: Value, { tombstones }: EditContext): TextChange {
    const parent = path.slice(0, -1);
    const section = prefixes(parent)
      .flatMap((each) => this.at(each))
      .at(-1) as Section;
    const next = path.slice(0, section.path.length + 1);
    const wasDotted = tombstonesUnder(tombstones, next).some(
      (tombstone) =>
        tombstone.at >= section.body.start && tombstone.at <= section.body.end && !isRemovedHeader(tombstone),
    );
    if (next.length < path.length && !this.#dotted().has(pathKey(next)) && !wasDotted) {
      const lines = this.#lines(`[${dottedKey(parent)}]`, parent, { [path.at(-1)!]: value });
      return appendSection(this.#text, this.#eol, parent, lines);
    }
    const last = section.entries.at(-1);
    const indent = last ? indentAt(this.#text, last.start) : this.#keyIndent(section);
    const at = section.last || aboveSections(this.#text, this.#file.sections[1]?.header.start, tombstones);
    const line = this.#line(indent, path.slice(section.path.length), value);
    return { splices: [insertion(at, line)], group: pathKey(section.path) };
  }

  remove(index: number, context: EditContext): TextChange {
    const lines = linesAround(this.#text, this.#file.root.entries[index] as NodeEntry);
    return { splices: [lineRemoval(this.#text, lines, context)] };
  }

  /** A table that has a header, or that other tables or dotted keys imply. */
  removeTable(path: string[]): TextChange {
    const spans = this.#file.sections.flatMap((section): Span[] => {
      if (startsWith(section.path, path)) return [{ start: section.header.start, end: section.last }];
      return section.entries
        .filter(({ keys }) => startsWith(keys, path))
        .map((entry) => linesAround(this.#text, entry));
    });
    return { splices: spans.map((span) => deletion(span, "part")) };
  }

  appendToList(path: string[], item: Table): TextChange {
    const blank = this.#text === "" ? "" : this.#eol;
    const lines = blank + this.#lines(`[[${dottedKey(path)}]]`, path, item);
    return { splices: [insertion(this.#text.length, lines, [])], group: blank ? "sections" : undefined };
  }

  /** The tables inside a `[[table]]` go with it. */
  removeFromList(path: string[], index: number, { isOriginal }: EditContext): TextChange {
    const [item, next] = this.at(path).slice(index, index + 2) as [Section, Section?];
    const spans = this.#file.sections
      .filter(
        (each) =>
          each.header.start >= item.header.start && each.header.start < (next?.header.start ?? Infinity),
      )
      .filter((each) => startsWith(each.path, path))
      .map(({ header, last }) => ({ start: header.start, end: last }));
    if (isOriginal) return { splices: spans.map((span) => deletion(span, "part")) };
    return { splices: spans.flatMap((span) => removeSection(this.#text, span, this.#eol).splices) };
  }

  tidy(note: Note, { tombstones }: EditContext): TextChange | undefined {
    const [section] = this.at(note.path);
    if (!section || section.isInList) return NO_CHANGE;
    if (section.entries.length > 0 || hasRemovedKeys(tombstones, section.body)) return undefined;
    return removeSection(this.#text, section.header, note.text);
  }

  at(path: string[]): Section[] {
    return this.#byPath().get(pathKey(path)) ?? [];
  }

  /** A new header is indented like another of its depth, and so are its keys. */
  #lines(header: string, path: string[], table: Table): string {
    const model = this.#file.sections.findLast((each) => each.path.length === path.length);
    const indent = model ? indentAt(this.#text, model.header.start) : "";
    const lines = Object.entries(table).map(([key, value]) =>
      this.#line(indent + this.#step(), [key], value),
    );
    return indent + header + this.#eol + lines.join("");
  }

  #line(indent: string, keys: string[], value: Value): string {
    return indent + dottedKey(keys) + this.#equals() + inline(value) + this.#eol;
  }

  #keyIndent({ path, header }: Section): string {
    return path.length === 0 ? "" : indentAt(this.#text, header.start) + this.#step();
  }

  /** How much further than their header the file indents keys. */
  #step(): string {
    const { header, entries } =
      this.#file.sections.find((each) => each.path.length > 0 && each.entries.length > 0) ?? {};
    return header && entries?.[0]
      ? indentAt(this.#text, entries[0].start).slice(indentAt(this.#text, header.start).length)
      : "";
  }
}

export function dottedKey(keys: string[]): string {
  return keys.map((key) => (/^[\w-]+$/.test(key) ? key : quotedString(key))).join(".");
}

/** On one line. A string keeps the single quotes that it had, where they can hold it. */
export function inline(value: Value, quote?: string): string {
  if (value === null) throw new FormatError("TOML has no null: use remove");
  if (typeof value === "string")
    return quote === "'" && /^[ -&(-~]*$/.test(value) ? `'${value}'` : quotedString(value);
  if (typeof value !== "object") return String(value);
  if (Array.isArray(value)) return `[${value.map((item) => inline(item)).join(", ")}]`;
  const entries = Object.entries(value).map(([key, inner]) => `${dottedKey([key])} = ${inline(inner)}`);
  return (
    rawText(value, "$number") ??
    rawText(value, "$date") ??
    (entries.length > 0 ? `{ ${entries.join(", ")} }` : "{}")
  );
}
