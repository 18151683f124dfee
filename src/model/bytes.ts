/**
 * A file's contents, one character a byte. Unlike decoded text it loses nothing (a byte-order mark,
 * bytes that are not UTF-8), and unlike a Buffer it compares with `===` and can be stored as JSON.
 */
export type Bytes = string & { readonly brand: "Bytes" };

/** Contents may come in pieces, since joining them would copy them. */
export type Contents = Bytes | readonly Bytes[];

export const NO_BYTES = "" as Bytes;

export const MIB = 1024 * 1024;

/** The largest file that Lightfoot reads or writes. */
export const MAX_FILE_BYTES = 64 * MIB;

export function inMebibytes(bytes: number): string {
  return `${bytes / MIB} MiB`;
}

const PIECE_BYTES = 96 * 1024;

export function bytesOfText(text: string): Bytes {
  return isAscii(text) ? (text as Bytes) : bytesOfBuffer(Buffer.from(text, "utf8"));
}

export function bytesOfBuffer(buffer: Buffer): Bytes {
  return buffer.toString("latin1") as Bytes;
}

export function bufferOf(bytes: Bytes): Buffer {
  return Buffer.from(bytes, "latin1");
}

/** Lossy where the bytes are not UTF-8: for showing and comparing, never for writing back. */
export function textOf(bytes: Bytes): string {
  return isAscii(bytes) ? bytes : bufferOf(bytes).toString("utf8");
}

/** Splits contents for hashing or writing. Node copies each string first, and a small copy needs no fresh memory. */
export function piecesOf(bytes: Contents): Bytes[] {
  if (typeof bytes !== "string") return bytes.flatMap(piecesOf);
  if (bytes.length <= PIECE_BYTES) return [bytes];
  return Array.from(
    { length: Math.ceil(bytes.length / PIECE_BYTES) },
    (_, index) => bytes.slice(index * PIECE_BYTES, (index + 1) * PIECE_BYTES) as Bytes,
  );
}

function isAscii(text: string): boolean {
  return Buffer.byteLength(text, "utf8") === text.length;
}
