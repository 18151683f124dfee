// The comments that mark a block.
import { FormatError, type Markers, type Span } from "./document.ts";
import { lineFrom, lineNumber, lineStart } from "./lines.ts";

export interface MarkedBlock extends Span {
  name: string;
  /** Between the markers. */
  body: Span;
}

const MARK = " lightfoot ";
const MARKER = /^[ \t]*(?:[#;]|--|<!--|\/\*) (BEGIN|END) lightfoot (\S.*?)(?: -->| \*\/)?$/;

export function marker([open, close]: Markers, edge: "BEGIN" | "END", name: string): string {
  return `${open} ${edge}${MARK}${name}${close ? ` ${close}` : ""}`;
}

export function isMarker(line: string): boolean {
  return MARKER.test(line);
}

/** The file's blocks, and for each name whose markers do not pair up, the offset of the unpaired marker. */
export function findBlocks(text: string): { blocks: MarkedBlock[]; broken: Map<string, number> } {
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

export function brokenBlock(text: string, name: string, at: number): FormatError {
  const message = `the block ${name} needs exactly one BEGIN marker and then one END marker: mend them by hand`;
  return new FormatError(message, lineNumber(text, at));
}

/** The block that text inserted at this offset would become part of. */
export function blockAround(blocks: MarkedBlock[], at: number): MarkedBlock | undefined {
  return blocks.find(({ start, end }) => start < at && at < end);
}

/** A block's text as it reads back: with plain line ends, and one after the last line. */
export function blockText(text: string): string {
  const plain = text.replaceAll("\r\n", "\n");
  return plain === "" || plain.endsWith("\n") ? plain : `${plain}\n`;
}
