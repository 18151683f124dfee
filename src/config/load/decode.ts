import { isUtf8 } from "node:buffer";
import { MAX_LINES } from "../documents/limits.ts";
import { Unreadable } from "./unreadable.ts";

const SAVE_AS = "Save it as UTF-8.";

/** UTF-8 or UTF-16, with or without a byte-order mark. */
export function decodeText(bytes: Buffer): string {
  const [first, second, third, fourth] = bytes;
  if ((first === 0 && second === 0) || (third === 0 && fourth === 0))
    throw new Unreadable("is not UTF-8 or UTF-16 text", SAVE_AS);
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return decodeWide(bytes, false);
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return decodeWide(bytes, true);
  if (isUtf8(bytes)) return withoutMarks(bytes.toString("utf8"));
  throw new Unreadable("is not UTF-8 text", SAVE_AS, firstBadLine(bytes));
}

function firstBadLine(bytes: Buffer): number | undefined {
  for (let line = 1, start = 0; line <= MAX_LINES; line++) {
    const end = bytes.indexOf(0x0a, start) + 1 || bytes.length;
    if (!isUtf8(bytes.subarray(start, end))) return line;
    start = end;
  }
  return undefined;
}

function decodeWide(bytes: Buffer, bigEndian: boolean): string {
  if (bytes.length % 2 === 1) throw new Unreadable("is not UTF-8 or UTF-16 text", SAVE_AS);
  return withoutMarks((bigEndian ? Buffer.from(bytes).swap16() : bytes).toString("utf16le"));
}

/** Files that were joined with `---` between them each bring their own. */
function withoutMarks(text: string): string {
  return text.includes("\uFEFF") ? text.replace(/(^|(?<![^\r\n])---[ \t]*\r?\n)\uFEFF/g, "$1") : text;
}
