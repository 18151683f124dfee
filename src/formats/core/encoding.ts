import { isUtf8 } from "node:buffer";
import { bufferOf, bytesOfText, textOf, type Bytes } from "#model/bytes.ts";
import { FormatError } from "./document.ts";
import { exceeds, MAX_HIGH_BYTES } from "./limits.ts";

const STRAY_BASE = 0xdc00;
const STRAY = /([\udc80-\udcff])/u;
const UNENCODABLE = /[\0\ud800-\udc7f\udd00-\udfff]/u;
const SEQUENCE_OR_STRAY =
  /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g;

/** Decodes without loss: a byte that is not UTF-8 becomes a lone surrogate, which no real text holds. */
export function decode(bytes: Bytes): string {
  if (isUtf8(bufferOf(bytes))) return textOf(bytes);
  if (exceeds(bytes, /[\x80-\xff]/g, MAX_HIGH_BYTES))
    throw new FormatError(
      `it is not UTF-8, and has more than ${MAX_HIGH_BYTES} bytes that are not ASCII: save it as UTF-8`,
    );
  return bytes.replace(SEQUENCE_OR_STRAY, (sequence) => {
    if (sequence.length === 1) return String.fromCharCode(STRAY_BASE + sequence.charCodeAt(0));
    const buffer = bufferOf(sequence as Bytes);
    if (isUtf8(buffer)) return buffer.toString("utf8");
    return Array.from(buffer, (byte) => String.fromCharCode(STRAY_BASE + byte)).join("");
  });
}

export function encode(text: string): Bytes {
  if (UNENCODABLE.test(text)) throw new FormatError("a value holds a NUL or half of a Unicode character");
  return text
    .split(STRAY)
    .map((piece, index) =>
      index % 2 === 0 ? bytesOfText(piece) : String.fromCharCode(piece.charCodeAt(0) - STRAY_BASE),
    )
    .join("") as Bytes;
}
