import { isUtf8 } from "node:buffer";
import { Unreadable } from "./read-file.ts";

const SAVE_AS = "Save it as UTF-8.";

/** UTF-8 or UTF-16, with or without a byte-order mark. */
export function decodeText(bytes: Buffer): string {
  const [first, second] = bytes;
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return decodeWide(bytes, false);
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return decodeWide(bytes, true);
  if (isUtf8(bytes)) return withoutMarks(bytes.toString("utf8"));
  const line = bytes.toString("utf8").split("\uFFFD", 1)[0]!.split("\n").length;
  throw new Unreadable("is not UTF-8 text", SAVE_AS, line);
}

function decodeWide(bytes: Buffer, bigEndian: boolean): string {
  if (bytes.length % 2 === 1) throw new Unreadable("is not UTF-8 or UTF-16 text", SAVE_AS);
  return withoutMarks((bigEndian ? Buffer.from(bytes).swap16() : bytes).toString("utf16le"));
}

/** Files that were joined with `---` between them each bring their own. */
function withoutMarks(text: string): string {
  return text.includes("\uFEFF") ? text.replace(/(^|(?<![^\r\n])---[ \t]*\r?\n)\uFEFF/g, "$1") : text;
}
