import { createReadStream, readFileSync, statSync } from "node:fs";
import type { Readable } from "node:stream";
import { inMebibytes, MAX_TOTAL_BYTES } from "../documents/limits.ts";
import { MAX_FILE_BYTES } from "../model/bytes.ts";

/** Why a file cannot be used. The message follows the file's name. */
export class Unreadable extends Error {
  readonly hint: string | undefined;
  readonly line: number | undefined;

  constructor(message: string, hint?: string, line?: number) {
    super(message);
    this.hint = hint;
    this.line = line;
  }
}

const SYSTEM_ERRORS = new Map([
  ["ENOENT", "does not exist"],
  ["ENOTDIR", "does not exist"],
  ["EACCES", "cannot be read: permission denied"],
  ["ELOOP", "is a loop of symbolic links"],
]);

/** Anything but a failure to read is thrown again. */
export function asUnreadable(error: unknown): Unreadable {
  if (error instanceof Unreadable) return error;
  const { code } = error as NodeJS.ErrnoException;
  if (code === undefined) throw error;
  return new Unreadable(SYSTEM_ERRORS.get(code) ?? `cannot be read (${code})`);
}

/** Reads within the limits on one file and on all together. */
export class FileReader {
  private total = 0;

  regular(path: string): Buffer {
    const stats = statSync(path);
    if (!stats.isFile()) throw new Unreadable(stats.isDirectory() ? "is a folder" : "is not a regular file");
    this.admit(stats.size, stats.size);
    return readFileSync(path);
  }

  /** Only for a path that a person gave: a pipe that is merely found could be waited on for ever. */
  async regularOrPipe(path: string): Promise<Buffer> {
    return statSync(path).isFIFO() ? this.stream(createReadStream(path)) : this.regular(path);
  }

  async standardInput(): Promise<Buffer> {
    if (process.stdin.isTTY) throw new Unreadable("is a terminal", "Pipe the documents in, or name a file.");
    return this.stream(process.stdin);
  }

  private async stream(input: Readable): Promise<Buffer> {
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of input as AsyncIterable<Buffer>) {
      size += chunk.length;
      this.admit(chunk.length, size);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  }

  private admit(more: number, fileSize: number): void {
    if (fileSize > MAX_FILE_BYTES) throw new Unreadable(`is larger than ${inMebibytes(MAX_FILE_BYTES)}`);
    if (this.total + more > MAX_TOTAL_BYTES)
      throw new Unreadable(`takes the documents and their sources past ${inMebibytes(MAX_TOTAL_BYTES)}`);
    this.total += more;
  }
}
