import { groupBy } from "../../model/group-by.ts";
import { once } from "../../model/once.ts";
import type { Part } from "../../model/part.ts";
import type { Value } from "../../model/value.ts";
import { FormatError } from "../editing.ts";
import { blockAround, blockText, brokenBlock, findBlocks, marker, type Block } from "./blocks.ts";
import { deletion, insertion, replacement } from "./document.ts";
import type { Change, Document, Grave, Landmark, Member, Note, Span, Surroundings } from "./document.ts";
import { linesOf, type Line } from "./lines.ts";

type Lines = Exclude<Part, Member>;

/** Adds lines and blocks to what a format's own document can edit. */
export class LinedDocument implements Document<Part> {
  readonly #inner: Document;
  readonly #text: string;
  readonly #eol: string;
  readonly #hasLines: boolean;
  readonly #markers = once(() => findBlocks(this.#hasLines ? this.#text : ""));
  readonly #lines = once(() => groupBy(this.#linesOutsideBlocks(), (line) => line.content.trimEnd()));

  constructor(inner: Document, text: string, eol: string, hasLines: boolean) {
    this.#inner = inner;
    this.#text = text;
    this.#eol = eol;
    this.#hasLines = hasLines;
  }

  get lineRules(): Document["lineRules"] {
    return this.#inner.lineRules;
  }

  read(part: Part): Value | undefined {
    if ("path" in part) return this.#inner.read(part);
    if (part.type === "line") return this.#spans(part).length > 0 || undefined;
    const source = this.source(part);
    return source === undefined ? undefined : blockText(source);
  }

  holds(part: Part, value: Value): boolean {
    if ("path" in part) return this.#inner.holds(part, value);
    return this.read(part) === (typeof value === "string" ? blockText(value) : value);
  }

  meaning(path: string[]): Value | undefined {
    return this.#inner.meaning(path);
  }

  topKeys(): string[] {
    return this.#inner.topKeys();
  }

  spelled(key: string): string[][] {
    return this.#inner.spelled(key);
  }

  facts(except: Member[]): string[] {
    return this.#inner.facts(except);
  }

  landmarks(): Landmark[] {
    return this.#inner.landmarks();
  }

  check(part: Part, value: Value, isOurs: boolean): void {
    if ("path" in part) this.#inner.check?.(part, value, isOurs);
  }

  source(part: Part): string | undefined {
    if ("path" in part) return this.#inner.source(part);
    const body = this.#block(part)?.body;
    return body && this.#text.slice(body.start, body.end);
  }

  replace(part: Part, value: Value, around: Surroundings): Change | undefined {
    if ("path" in part) return this.#inner.replace(part, value, around);
    const block = this.#block(part);
    return block && replacement(block.body, around.source ?? this.#body(value));
  }

  add(part: Part, value: Value, around: Surroundings): Change {
    if ("path" in part) return this.#outsideBlocks(this.#inner.add(part, value, around));
    if (!this.#hasLines) throw new FormatError("this format has no lines or blocks");
    const edge = (which: "BEGIN" | "END", name: string): string =>
      marker(this.lineRules?.comment ?? "#", which, name) + this.#eol;
    const lines =
      part.type === "line"
        ? part.line + this.#eol
        : edge("BEGIN", part.name) + (around.source ?? this.#body(value)) + edge("END", part.name);
    const at = this.lineRules?.place?.(lines) ?? this.#text.length;
    return this.#outsideBlocks({ splices: [insertion(at, lines, [])], group: "lines" });
  }

  remove(part: Part, around: Surroundings): Change {
    if ("path" in part) return this.#inner.remove(part, around);
    return { splices: this.#spans(part).map((span) => deletion(span, "part")) };
  }

  revive(part: Part, grave: Grave): Change | undefined {
    return "path" in part ? this.#inner.revive?.(part, grave) : undefined;
  }

  tidy(note: Note, around: Surroundings): Change | undefined {
    return this.#inner.tidy?.(note, around);
  }

  untidy(note: Note): Change | undefined {
    return this.#inner.untidy?.(note);
  }

  /** Moves a new line that would land in a block to the nearer side of it. */
  #outsideBlocks(change: Change): Change {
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

  #block(part: Lines): Block | undefined {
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
    const limit = this.lineRules?.limit ?? Infinity;
    return [...linesOf(this.#text)].filter(({ start }) => start < limit && !blockAround(blocks, start));
  }
}
