import { isUtf8 } from "node:buffer";
import fs from "node:fs";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { MAX_DOCUMENT_BYTES, MAX_TOTAL_BYTES, MAX_LINES } from "../documents/limits.ts";
import { inMebibytes, MAX_FILE_BYTES } from "#model/bytes.ts";
import { errorCode } from "#os/errors.ts";
import { type InputFile, InputOpener, isInherited } from "./inputs.ts";
import { Unreadable } from "./unreadable.ts";

/** Reads files, and enforces the size limits on each one and on all of them together. */
export class FileReader {
  readonly #opener = new InputOpener();
  #total = 0;

  async documents({ file, type, failure }: InputFile): Promise<Buffer> {
    if (failure) throw failure;
    if (type === "pipe") return this.#pipe(file, MAX_DOCUMENT_BYTES);
    if (type !== "stdin") return this.regular(file, MAX_DOCUMENT_BYTES);
    if (process.stdin.isTTY) throw new Unreadable("is a terminal", "Pipe the documents in, or name a file.");
    return this.#readAll(process.stdin, MAX_DOCUMENT_BYTES);
  }

  regular(path: string, limit = MAX_FILE_BYTES): Buffer {
    const descriptor = this.#opener.regular(path);
    try {
      const { size } = fs.fstatSync(descriptor);
      this.#countBytes(size, size, limit);
      if (size > 0) return fs.readFileSync(descriptor);
      // The files of /proc give no size, and some have no end.
      const chunks: Buffer[] = [];
      for (let chunk = nextChunk(descriptor), read = 0; chunk?.length; chunk = nextChunk(descriptor)) {
        this.#countBytes(chunk.length, (read += chunk.length), limit);
        chunks.push(chunk);
      }
      return Buffer.concat(chunks);
    } finally {
      fs.closeSync(descriptor);
    }
  }

  /** Use it only for a path that the user named. A pipe that was found in a folder could block for ever. */
  async regularOrPipe(path: string, limit: number): Promise<Buffer> {
    if (path === "/dev/stdin" && !process.stdin.isTTY) return this.#readAll(process.stdin, limit);
    return fs.statSync(path).isFIFO() ? this.#pipe(path, limit) : this.regular(path, limit);
  }

  async #pipe(path: string, limit: number): Promise<Buffer> {
    const descriptor = this.#opener.pipe(path);
    try {
      return await this.#readAll(chunksOfPipe(descriptor, path), limit);
    } finally {
      fs.closeSync(descriptor);
    }
  }

  async #readAll(input: AsyncIterable<Buffer>, limit: number): Promise<Buffer> {
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of input) {
      this.#countBytes(chunk.length, (size += chunk.length), limit);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  }

  #countBytes(more: number, fileSize: number, limit: number): void {
    if (fileSize > limit) throw new Unreadable(`is larger than ${inMebibytes(limit)}`);
    if (this.#total + more > MAX_TOTAL_BYTES)
      throw new Unreadable(`takes the documents and their sources past ${inMebibytes(MAX_TOTAL_BYTES)}`);
    this.#total += more;
  }
}

const scratch = Buffer.allocUnsafeSlow(64 * 1024);

/** A named pipe's writer may start a moment after us. Once it has opened the pipe, there is no time limit. */
const WAIT_FOR_WRITER_MS = 2000;
const LONGEST_PAUSE_MS = 50;

/** Reads without blocking. The result is empty at the end of the file, and undefined if no data is ready yet. */
function nextChunk(descriptor: number): Buffer | undefined {
  try {
    return Buffer.from(scratch.subarray(0, fs.readSync(descriptor, scratch)));
  } catch (error) {
    if (errorCode(error) === "EAGAIN") return undefined;
    throw error;
  }
}

/**
 * Polls, since a thread that blocks in `open` cannot be cancelled. A pipe reports the end of the file
 * both before its writer comes and after it has gone.
 */
async function* chunksOfPipe(descriptor: number, path: string): AsyncGenerator<Buffer> {
  let [hasHadWriter, idleMs] = [isInherited(path), 0];
  for (
    let chunk = nextChunk(descriptor);
    !hasHadWriter || chunk?.length !== 0;
    chunk = nextChunk(descriptor)
  ) {
    hasHadWriter ||= chunk?.length !== 0;
    if (chunk?.length) {
      idleMs = 0;
      yield chunk;
      continue;
    }
    if (!hasHadWriter && idleMs > WAIT_FOR_WRITER_MS)
      throw new Unreadable("is a pipe that nothing writes to", "Start what feeds it first.");
    const pauseMs = Math.min(idleMs + 1, LONGEST_PAUSE_MS);
    idleMs += pauseMs;
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
  }
}

/** UTF-8, or what a byte-order mark says. The decoder puts U+FFFD for a bad byte, which must not reach a managed file. */
export function decodeText(bytes: Buffer): string {
  const text = legacyHookDecode(bytes);
  const bad = isUtf8(bytes) ? -1 : text.indexOf("\uFFFD");
  if (bad === -1) return text;
  throw new Unreadable(
    "is not UTF-8 text",
    "Save it as UTF-8.",
    text.slice(0, bad).split("\n", MAX_LINES).length,
  );
}
