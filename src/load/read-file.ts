import fs from "node:fs";
import { MAX_DOCUMENT_BYTES, MAX_TOTAL_BYTES } from "../documents/limits.ts";
import { errorCode } from "../host/files.ts";
import { inMebibytes, MAX_FILE_BYTES } from "../model/bytes.ts";
import type { Input } from "./find-inputs.ts";
import { InputOpener } from "./open-input.ts";
import { Unreadable } from "./unreadable.ts";

const CHUNK_BYTES = 64 * 1024;

/** The other end of a named pipe may be started a moment after us. Once it is there, it may take its time. */
const WAIT_FOR_WRITER_MS = 2000;
const LONGEST_PAUSE_MS = 50;

/** Reads within the limits on one file and on all together. */
export class FileReader {
  readonly #opener = new InputOpener();
  readonly #scratch = Buffer.allocUnsafeSlow(CHUNK_BYTES);
  #total = 0;

  async documents({ file, type, failure }: Input): Promise<Buffer> {
    if (failure) throw failure;
    if (type === "pipe") return this.#gathered(this.#chunksOfPipe(file), MAX_DOCUMENT_BYTES);
    if (type !== "stdin") return this.regular(file, MAX_DOCUMENT_BYTES);
    if (process.stdin.isTTY) throw new Unreadable("is a terminal", "Pipe the documents in, or name a file.");
    return this.#gathered(process.stdin, MAX_DOCUMENT_BYTES);
  }

  regular(path: string, limit = MAX_FILE_BYTES): Buffer {
    const descriptor = this.#opener.regular(path);
    try {
      const { size } = fs.fstatSync(descriptor);
      this.#admit(size, size, limit);
      if (size > 0) return fs.readFileSync(descriptor);
      // The files of /proc give no size, and some have no end.
      const chunks: Buffer[] = [];
      for (let chunk = this.#next(descriptor), read = 0; chunk?.length; chunk = this.#next(descriptor)) {
        this.#admit(chunk.length, (read += chunk.length), limit);
        chunks.push(chunk);
      }
      return Buffer.concat(chunks);
    } finally {
      fs.closeSync(descriptor);
    }
  }

  /** Only for a path that a person gave: a pipe that is merely found could be waited on for ever. */
  async regularOrPipe(path: string, limit: number): Promise<Buffer> {
    if (path === "/dev/stdin" && !process.stdin.isTTY) return this.#gathered(process.stdin, limit);
    return fs.statSync(path).isFIFO()
      ? this.#gathered(this.#chunksOfPipe(path), limit)
      : this.regular(path, limit);
  }

  /** Polls, since a thread that waited in `open` for a writer could never be called back. */
  async *#chunksOfPipe(path: string): AsyncGenerator<Buffer> {
    const descriptor = this.#opener.pipe(path);
    try {
      let hasWriter = /^\/(dev|proc)\//.test(path) && !fs.lstatSync(path).isFIFO();
      for (let idleMs = 0; ;) {
        const chunk = this.#next(descriptor);
        if (chunk?.length !== 0) hasWriter = true;
        else if (hasWriter) return;
        else if (idleMs > WAIT_FOR_WRITER_MS)
          throw new Unreadable("is a pipe that nothing writes to", "Start what feeds it first.");
        if (chunk?.length) yield chunk;
        const pauseMs = chunk?.length ? 0 : Math.min(idleMs + 1, LONGEST_PAUSE_MS);
        idleMs = pauseMs && idleMs + pauseMs;
        if (pauseMs) await new Promise((resolve) => setTimeout(resolve, pauseMs));
      }
    } finally {
      fs.closeSync(descriptor);
    }
  }

  /** Empty at the end, and undefined where more may come. */
  #next(descriptor: number): Buffer | undefined {
    try {
      return Buffer.from(this.#scratch.subarray(0, fs.readSync(descriptor, this.#scratch)));
    } catch (error) {
      if (errorCode(error) === "EAGAIN") return undefined;
      throw error;
    }
  }

  async #gathered(input: AsyncIterable<Buffer>, limit: number): Promise<Buffer> {
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of input) {
      this.#admit(chunk.length, (size += chunk.length), limit);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  }

  #admit(more: number, fileSize: number, limit: number): void {
    if (fileSize > limit) throw new Unreadable(`is larger than ${inMebibytes(limit)}`);
    if (this.#total + more > MAX_TOTAL_BYTES)
      throw new Unreadable(`takes the documents and their sources past ${inMebibytes(MAX_TOTAL_BYTES)}`);
    this.#total += more;
  }
}
