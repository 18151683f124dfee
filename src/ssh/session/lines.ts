// Both ends send lines of the form `MARK WORD TEXT`. The mark sets them apart from banners and a shell's own output.
import type { Readable } from "node:stream";

const NEWLINE = 0x0a;

/** A side that has heard nothing for this many beats gives the link up. Beats are counted, since a busy process hears late. */
export const BEATS_OF_SILENCE = 4;

export interface Line {
  word: string;
  text: string;
}

interface LineListener {
  line(line: Line): void;
  /** A line without the mark. */
  noise?(text: string): void;
  /** Nothing more is read after this. */
  tooLong(): void;
}

/** It begins with a newline, since whatever came before it may have lacked one. */
export function lineOf(mark: string, word: string, text = ""): string {
  return `\n${mark} ${word} ${text}\n`;
}

export function readLines(stream: Readable, mark: string, maxBytes: number, listener: LineListener): void {
  let pieces: Buffer[] = [];
  let size = 0;
  const endLine = (): void => {
    const whole = Buffer.concat(pieces).toString();
    [pieces, size] = [[], 0];
    if (!whole.startsWith(`${mark} `)) return listener.noise?.(whole);
    const rest = whole.slice(mark.length + 1);
    const [word = ""] = rest.split(" ", 1);
    listener.line({ word, text: rest.slice(word.length + 1) });
  };
  stream.on("data", (chunk: Buffer) => {
    for (let from = 0; from < chunk.length && !stream.destroyed;) {
      const found = chunk.indexOf(NEWLINE, from);
      const end = found < 0 ? chunk.length : found;
      pieces.push(chunk.subarray(from, end));
      size += end - from;
      from = end + 1;
      if (size > maxBytes) {
        stream.destroy();
        listener.tooLong();
      } else if (found >= 0) endLine();
    }
  });
}
