import { groupBy } from "#model/group-by.ts";
import { once } from "#model/once.ts";
import type { Part, Placement } from "#model/part.ts";
import { sameValue, type Value } from "#model/value.ts";
import { blockAround, blockText, brokenBlock, findBlocks, marker, type MarkedBlock } from "./blocks.ts";
import { listOf } from "./collections.ts";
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
import { linesOf, type Line } from "./lines.ts";
import { lineLabel, memoryId } from "./parts.ts";
import { matcherOf } from "./patterns.ts";
import { tombstonesByOwner } from "./tombstones.ts";

type Lines = Exclude<Part, KeyOrItem>;
type Match = Extract<Part, { type: "match" }>;
type LineFormat = Pick<Format, "hasLines" | "markers">;

/** Adds lines and blocks to what a format's own document can edit. */
export class LinedDocument {
  /** The format's own document, for all that concerns only keys and items. */
  readonly inner: FormatDocument;
  readonly #text: string;
  readonly #eol: string;
  readonly #format: LineFormat;
  readonly #markers = once(() => findBlocks(this.#format.hasLines ? this.#text : ""));
  readonly #free = once(() => this.#linesOutsideBlocks());
  readonly #lines = once(() => groupBy(this.#free(), (line) => line.content.trimEnd()));
  readonly #labelled = once(() => groupBy(this.#free(), (line) => lineLabel(line.content)));
  readonly #matches = new Map<string, Line[]>();

  constructor(inner: FormatDocument, text: string, eol: string, format: LineFormat) {
    this.inner = inner;
    this.#text = text;
    this.#eol = eol;
    this.#format = format;
  }

  read(part: Part): Value | undefined {
    if ("path" in part) return this.inner.read(part);
    if (part.type === "line") return this.spans(part).length > 0 || undefined;
    if (part.type === "match") {
      const lines = this.#covered(part).map(({ content }) => content.trimEnd());
      return lines.length > 0 ? lines : undefined;
    }
    const source = this.source(part);
    return source === undefined ? undefined : blockText(source);
  }

  holds(part: Part, value: Value): boolean {
    if ("path" in part) return this.inner.holds(part, value);
    if (part.type === "match")
      return sameValue(
        this.read(part),
        textsOf(value).map((line) => line.trimEnd()),
      );
    return (
      this.read(part) === (typeof value === "string" ? blockText(value) : value) && this.#isInPlace(part)
    );
  }

  check(part: Part, value: Value, put: { isOurs: boolean }): void {
    if ("path" in part) this.inner.check?.(part, value, put);
  }

  source(part: Part): string | undefined {
    if ("path" in part) return this.inner.source(part);
    if (part.type === "match") {
      const [only, other] = this.#covered(part);
      return other ? undefined : only?.content;
    }
    const body = this.#block(part)?.body;
    return body && this.#text.slice(body.start, body.end);
  }

  replace(part: Part, value: Value, context: EditContext): TextChange | undefined {
    if ("path" in part) return this.inner.replace(part, value, context);
    if (part.type === "match") return this.#replaceLines(part, value, context);
    const block = context.source !== undefined || this.#isInPlace(part) ? this.#block(part) : undefined;
    return block && replacement(block.body, context.source ?? this.#body(value));
  }

  add(part: Part, value: Value, context: EditContext): TextChange {
    if ("path" in part) return this.#outsideBlocks(this.inner.add(part, value, context));
    if (!this.#format.hasLines) throw new FormatError("this format has no lines or blocks");
    const lines = this.#textOf(part, value, context);
    const replaced = part.type === "match" && tombstonesByOwner(context.tombstones).get(memoryId(part));
    const at =
      (replaced || undefined)?.at(-1)?.at ??
      this.#placeFor(part) ??
      this.inner.lineRules?.place?.(lines) ??
      this.#text.length;
    return this.#outsideBlocks({ splices: [insertion(at, lines, [])], group: "lines" });
  }

  remove(part: Part, context: EditContext): TextChange {
    if ("path" in part) return this.inner.remove(part, context);
    return { splices: this.spans(part).map((span) => deletion(span, "part")) };
  }

  reinsert(part: Part, tombstone: Tombstone): TextChange | undefined {
    return "path" in part ? this.inner.reinsert?.(part, tombstone) : undefined;
  }

  /** The whole lines that a part stands on. */
  spans(part: Lines): Span[] {
    if (part.type === "line") return this.#lines().get(part.line.trimEnd()) ?? [];
    if (part.type === "match") return this.#covered(part);
    const block = this.#block(part);
    return block ? [block] : [];
  }

  #textOf(part: Lines, value: Value, { source }: EditContext): string {
    if (part.type === "line") return part.line + this.#eol;
    if (part.type === "match") return (source ?? textsOf(value).join(this.#eol)) + this.#eol;
    const markers = this.#format.markers ?? [this.inner.lineRules?.comment ?? "#"];
    const edge = (which: "BEGIN" | "END"): string => marker(markers, which, part.name) + this.#eol;
    return edge("BEGIN") + (source ?? this.#body(value)) + edge("END");
  }

  /** Several original lines are not written over, since only their removal remembers where each one stood. */
  #replaceLines(part: Match, value: Value, { source, isOriginal }: EditContext): TextChange | undefined {
    const covered = this.#covered(part);
    const [line, ...more] = textsOf(value);
    const ours = new Set(part.lines.map((each) => each.trimEnd()));
    const kept = covered.find(({ content }) => ours.has(content.trimEnd())) ?? covered.at(-1);
    if (!kept || line === undefined || more.length > 0 || (isOriginal && covered.length > 1))
      return undefined;
    const rewritten = { start: kept.start, end: kept.start + kept.content.length, text: source ?? line };
    return { splices: covered.map((each) => (each === kept ? rewritten : deletion(each))) };
  }

  #covered({ pattern, lines }: Match): Line[] {
    const named = lines.flatMap((line) => this.#lines().get(line.trimEnd()) ?? []);
    return [...new Set([...this.#matching(pattern), ...named])].toSorted((a, b) => a.start - b.start);
  }

  #matching(pattern: string): Line[] {
    const matches = matcherOf(pattern);
    const lines = this.#matches.get(pattern) ?? this.#free().filter(({ content }) => matches(content));
    this.#matches.set(pattern, lines);
    return lines;
  }

  /** The line that placed text must stand before or after. */
  #landmark({ side, pattern, peers = [] }: Placement): Line | undefined {
    const [lines, skipped] = [this.#matching(pattern), new Set(peers)];
    const counts = ({ content }: Line): boolean => !skipped.has(lineLabel(content));
    return side === "before" ? lines.find(counts) : lines.findLast(counts);
  }

  #isInPlace(part: Lines): boolean {
    const { place } = part;
    const landmark = place && this.#landmark(place);
    return !landmark || this.spans(part).some((span) => isOnSide(span, place.side, landmark));
  }

  /** Next to the landmark, or among those of its peers that are there already, so that they keep their order. */
  #placeFor(part: Lines): number | undefined {
    const { place } = part;
    if (!place || this.#text.trim() === "") return undefined;
    const { side, pattern, peers = [] } = place;
    const landmark = this.#landmark(place) ?? this.#landmark({ side, pattern });
    if (!landmark)
      throw new FormatError(`no line matches the pattern of ${side}, so there is no place for the text`);
    const placed = (labels: number[]): Line[] =>
      labels
        .flatMap((each) => this.#labelled().get(each) ?? [])
        .filter((line) => isOnSide(line, side, landmark));
    const rank = part.type === "line" ? peers.indexOf(lineLabel(part.line)) : -1;
    const [earlier, later] = rank === -1 ? [peers, []] : [peers.slice(0, rank), peers.slice(rank + 1)];
    return (
      placed(earlier).at(-1)?.end ??
      placed(later)[0]?.start ??
      (side === "before" ? landmark.start : landmark.end)
    );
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

  #linesOutsideBlocks(): Line[] {
    const { blocks } = this.#markers();
    const limit = this.inner.lineRules?.limit ?? Infinity;
    return [...linesOf(this.#text)].filter(({ start }) => start < limit && !blockAround(blocks, start));
  }
}

function isOnSide({ start }: Span, side: Placement["side"], landmark: Span): boolean {
  return side === "before" ? start < landmark.start : start > landmark.start;
}

function textsOf(value: Value): string[] {
  return listOf(value).filter((line) => typeof line === "string");
}
