import * as yaml from "js-yaml";
import type { Mapping } from "./document.ts";
import { MAX_DEPTH, MAX_VALUES } from "./limits.ts";

const PRINTABLE = String.raw`\x20-\x7e\xa0-\ud7ff\ue000-\ufefe`;

/** A line's indentation, the dash of an item, a key, and the rest. */
const LINE = new RegExp(`( *)(- +)?(?:([A-Za-z_][\\w./-]{0,99}):(?: +|(?=\n)))?([${PRINTABLE}]*)\n`, "y");
const QUOTED = /^"[^"\\]*"$|^'[^']*'$/;
const UNQUOTED = /^[\w/][^:#]*(?<! )$/;

/** Each is a call of the parser, which costs more than its share of one call for the whole text. */
const MAX_FRAGMENTS = 200;

class NotPlain extends Error {}

/**
 * What `loadAll` gives, several times faster, for the YAML that most large documents are: nested blocks, with a
 * value on each line or a file's contents after `|`. Undefined for anything else, and for any error.
 */
export function parsePlainYaml(text: string, schema: yaml.Schema): unknown[] | undefined {
  const lines = text.includes("\r") ? text.replace(/\r\n?/g, "\n") : text;
  try {
    return new PlainReader(lines.endsWith("\n") ? lines : `${lines}\n`, schema).documents();
  } catch (error) {
    if (error instanceof NotPlain || error instanceof yaml.YAMLException) return undefined;
    throw error;
  }
}

class PlainReader {
  readonly #text: string;
  readonly #schema: yaml.Schema;
  readonly #blockLines = new Map<number, RegExp>();
  #values = 0;
  #fragments = 0;
  /** Where the line after the current one starts. */
  #next = 0;
  /** Of the current line. The indentation is -1 at the end of a document, and `dash` is the dash's width. */
  #indent = 0;
  #dash = 0;
  #key: string | undefined;
  #rest: string | undefined;

  constructor(text: string, schema: yaml.Schema) {
    this.#text = text;
    this.#schema = schema;
  }

  documents(): unknown[] {
    const documents: unknown[] = [];
    this.#advance();
    if (this.#indent === -1) this.#advance();
    for (; ; this.#advance()) {
      documents.push(this.#collection(0));
      if (this.#indent !== -1) throw new NotPlain();
      if (this.#rest === undefined) return documents;
    }
  }

  /** Goes to the next line that is neither blank nor a comment. */
  #advance(): void {
    while (this.#next < this.#text.length) {
      LINE.lastIndex = this.#next;
      const line = LINE.exec(this.#text);
      if (line === null) throw new NotPlain();
      this.#next = LINE.lastIndex;
      this.#indent = line[0] === "---\n" ? -1 : line[1]!.length;
      this.#dash = line[2]?.length ?? 0;
      this.#key = line[3];
      this.#rest = line[4]!;
      if (this.#dash > 0 || this.#key || (this.#rest !== "" && !this.#rest.startsWith("#"))) return;
    }
    this.#indent = -1;
    this.#rest = undefined;
  }

  #collection(depth: number): unknown {
    if (this.#indent === -1 || depth > MAX_DEPTH / 4) throw new NotPlain();
    return this.#dash > 0 ? this.#list(depth + 1) : this.#mapping(depth + 1);
  }

  #list(depth: number): unknown[] {
    const list: unknown[] = [];
    for (const indent = this.#indent; this.#indent === indent && this.#dash > 0;) {
      this.#indent += this.#dash;
      this.#dash = 0;
      list.push(this.#key ? this.#mapping(depth + 1) : this.#scalar());
    }
    return list;
  }

  #mapping(depth: number): Mapping {
    const mapping: Mapping = {};
    for (const indent = this.#indent; this.#indent === indent;) {
      const key = this.#key;
      if (!key || this.#dash > 0 || key in mapping || this.#resolved(key) !== key) throw new NotPlain();
      mapping[key] = this.#valueOfKey(indent, depth);
    }
    return mapping;
  }

  #valueOfKey(indent: number, depth: number): unknown {
    if (this.#rest === "|") return this.#block(indent);
    if (this.#rest === "|-") return this.#block(indent).slice(0, -1);
    if (this.#rest !== "") return this.#scalar();
    this.#advance();
    const hasValue = this.#indent > indent || (this.#indent === indent && this.#dash > 0);
    return hasValue ? this.#collection(depth) : this.#resolved("");
  }

  /** A value that goes on over the next line leaves that line to no collection, which ends the reading. */
  #scalar(): unknown {
    const text = this.#rest!;
    this.#advance();
    if (UNQUOTED.test(text)) return this.#resolved(text);
    if (QUOTED.test(text) && ++this.#values <= MAX_VALUES) return text.slice(1, -1);
    // Only these are whole on their line, and mean there what they mean alone.
    if (!/^[\w/"'[{]/.test(text) || /[&*!]|<</.test(text) || ++this.#fragments > MAX_FRAGMENTS)
      throw new NotPlain();
    return (yaml.load(`key: ${text}`, { schema: this.#schema, maxDepth: MAX_DEPTH / 4 }) as Mapping).key;
  }

  #resolved(text: string): unknown {
    if (++this.#values > MAX_VALUES) throw new NotPlain();
    return this.#schema.resolveImplicitScalarTag(text).value;
  }

  /** It ends with its last line that is not empty, and with one line end. */
  #block(keyIndent: number): string {
    let start = this.#next;
    while (this.#text[start] === " ") start++;
    const indent = start - this.#next;
    if (indent <= keyIndent || indent > 200 || this.#text[start] === "\n") throw new NotPlain();
    const margin = " ".repeat(indent);
    // The number of lines is bounded, since each takes room on the matcher's stack.
    const lines =
      this.#blockLines.get(indent) ??
      new RegExp(`(?:(?:(?:${margin})?\n){0,99}${margin}[\t${PRINTABLE}]+\n){1,10000}`, "y");
    this.#blockLines.set(indent, lines);
    for (lines.lastIndex = this.#next; lines.test(this.#text);) this.#next = lines.lastIndex;
    const block = this.#text.slice(start, this.#next);
    const end = this.#next;
    this.#advance();
    // Blank lines that were not matched may hide more of it.
    if (block === "" || this.#text.slice(end, this.#next).includes(`\n${margin}`)) throw new NotPlain();
    // Unlike `replace`, this gives one string, and not a tree of them for the collector to walk.
    return block.split(`\n${margin}`).join("\n");
  }
}
