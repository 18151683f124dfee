import { groupBy } from "#model/group-by.ts";
import { once } from "#model/once.ts";
import type { Part } from "#model/part.ts";
import type { Value } from "#model/value.ts";
import {
  deletion,
  type EditContext,
  type Format,
  type FormatDocument,
  FormatError,
  insertion,
  type KeyOrItem,
  replacement,
  type Span,
  type TextChange,
  type Tombstone,
} from "./document.ts";
import { lineFrom, lineNumber, linesOf, lineStart, type Line } from "./lines.ts";

type Lines = Exclude<Part, KeyOrItem>;

/** Adds lines and blocks to what a format's own document can edit. */
export class LinedDocument {
  /** The format's own document, for all that concerns only keys and items. */
  readonly inner: FormatDocument;
  readonly #text: string;
  readonly #eol: string;
  readonly #hasLines: boolean;
  readonly #markers = once(() => findBlocks(this.#hasLines ? this.#text : ""));
  readonly #lines = once(() => groupBy(this.#linesOutsideBlocks(), (line) => line.content.trimEnd()));

  constructor(inner: FormatDocument, text: string, eol: string, { hasLines }: Pick<Format, "hasLines">) {
    this.inner = inner;
    this.#text = text;
    this.#eol = eol;
    this.#hasLines = hasLines;
  }

  read(part: Part): Value | undefined {
    if ("path" in part) return this.inner.read(part);
    if (part.type === "line") return this.#spans(part).length > 0 || undefined;
    const source = this.source(part);
    return source === undefined ? undefined : blockText(source);
  }

  holds(part: Part, value: Value): boolean {
    if ("path" in part) return this.inner.holds(part, value);
    return this.read(part) === (typeof value === "string" ? blockText(value) : value);
  }

  check(part: Part, value: Value, put: { isOurs: boolean }): void {
    if ("path" in part) this.inner.check?.(part, value, put);
  }

  source(part: Part): string | undefined {
    if ("path" in part) return this.inner.source(part);
    const body = this.#block(part)?.body;
    return body && this.#text.slice(body.start, body.end);
  }

  replace(part: Part, value: Value, context: EditContext): TextChange | undefined {
    if ("path" in part) return this.inner.replace(part, value, context);
    const block = this.#block(part);
    return block && replacement(block.body, context.source ?? this.#body(value));
  }

  add(part: Part, value: Value, context: EditContext): TextChange {
    if ("path" in part) return this.#outsideBlocks(this.inner.add(part, value, context));
    if (!this.#hasLines) throw new FormatError("this format has no lines or blocks");
    const edge = (which: "BEGIN" | "END", name: string): string =>
      marker(this.inner.lineRules?.comment ?? "#", which, name) + this.#eol;
    const lines =
      part.type === "line"
        ? part.line + this.#eol
        : edge("BEGIN", part.name) + (context.source ?? this.#body(value)) + edge("END", part.name);
    const at = this.inner.lineRules?.place?.(lines) ?? this.#text.length;
    return this.#outsideBlocks({ splices: [insertion(at, lines, [])], group: "lines" });
  }

  remove(part: Part, context: EditContext): TextChange {
    if ("path" in part) return this.inner.remove(part, context);
    return { splices: this.#spans(part).map((span) => deletion(span, "part")) };
  }

  reinsert(part: Part, tombstone: Tombstone): TextChange | undefined {
    return "path" in part ? this.inner.reinsert?.(part, tombstone) : undefined;
  }

  /** Moves a new line that would land in a block to the nearer side of it. */
  #outsideBlocks(change: TextChange): TextChange {
    const splices = change.splices.map((splice) => {
      const block = blockAround(this.#markers().blocks, splice.start);
      if (!block || splice.end > splice.start || !splice.text.endsWith("\n")) return splice;
      const at = splice.start === block.body.end ? block.end : block.start;
      return { ...splice, start: at, end: at };
    });
    return { ...change, splices };
  }

  #body(value: Value): string {
    if (typeof value !== "string") throw new FormatError("a block must be text");
    return blockText(value).replaceAll("\n", this.#eol);
  }

  #block(part: Lines): MarkedBlock | undefined {
    if (part.type !== "block") return undefined;
    const { blocks, broken } = this.#markers();
    const odd = broken.get(part.name);
    if (odd !== undefined) throw brokenBlock(this.#text, part.name, odd);
    return blocks.find(({ name }) => name === part.name);
  }

  #spans(part: Lines): Span[] {
    if (part.type === "line") return this.#lines().get(part.line.trimEnd()) ?? [];
    const block = this.#block(part);
    return block ? [block] : [];
  }

  #linesOutsideBlocks(): Line[] {
    const { blocks } = this.#markers();
    const limit = this.inner.lineRules?.limit ?? Infinity;
    return [...linesOf(this.#text)].filter(({ start }) => start < limit && !blockAround(blocks, start));
  }
}

interface MarkedBlock extends Span {
  name: string;
  /** Between the markers. */
  body: Span;
}

const MARK = " lightfoot ";
const MARKER = /^[ \t]*[#;] (BEGIN|END) lightfoot (\S.*)$/;

/** The comment character is a parameter, since PHP accepts only `;`. */
function marker(comment: string, edge: "BEGIN" | "END", name: string): string {
  return `${comment} ${edge}${MARK}${name}`;
}

export function isMarker(line: string): boolean {
  return MARKER.test(line);
}

/** The file's blocks, and for each name whose markers do not pair up, the offset of the unpaired marker. */
function findBlocks(text: string): { blocks: MarkedBlock[]; broken: Map<string, number> } {
  const blocks = new Map<string, MarkedBlock>();
  const broken = new Map<string, number>();
  let open: (Span & { name: string }) | undefined;
  for (let at = text.indexOf(MARK); at !== -1;) {
    const { start, end, content } = lineFrom(text, lineStart(text, at));
    at = text.indexOf(MARK, end);
    const [, edge, name] = MARKER.exec(content.trimEnd()) ?? [];
    if (name === undefined) continue;
    if (edge === "END" && open?.name === name && !blocks.has(name)) {
      blocks.set(name, { name, start: open.start, end, body: { start: open.end, end: start } });
    } else {
      if (open) broken.set(open.name, open.start);
      if (edge === "END") broken.set(name, start);
    }
    open = edge === "BEGIN" ? { name, start, end } : undefined;
  }
  if (open) broken.set(open.name, open.start);
  return { blocks: [...blocks.values()], broken };
}

function brokenBlock(text: string, name: string, at: number): FormatError {
  const message = `the block ${name} needs exactly one BEGIN marker and then one END marker: mend them by hand`;
  return new FormatError(message, lineNumber(text, at));
}

/** The block that text inserted at this offset would become part of. */
function blockAround(blocks: MarkedBlock[], at: number): MarkedBlock | undefined {
  return blocks.find(({ start, end }) => start < at && at < end);
}

/** A block's text as it reads back: with plain line ends, and one after the last line. */
export function blockText(text: string): string {
  const plain = text.replaceAll("\r\n", "\n");
  return plain === "" || plain.endsWith("\n") ? plain : `${plain}\n`;
}
