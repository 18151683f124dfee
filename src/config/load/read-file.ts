import fs from "node:fs";
import { MAX_DOCUMENT_BYTES, MAX_TOTAL_BYTES } from "../documents/limits.ts";
import { inMebibytes, MAX_FILE_BYTES } from "../../model/bytes.ts";
import { chunksOfPipe, nextChunk } from "./chunks.ts";
import type { Input } from "./find-inputs.ts";
import { InputOpener, isInherited } from "./open-input.ts";
import { Unreadable } from "./unreadable.ts";

/** Reads within the limits on one file and on all together. */
export class FileReader {
  readonly #opener = new InputOpener();
  #total = 0;

  async documents({ file, type, failure }: Input): Promise<Buffer> {
    if (failure) throw failure;
    if (type === "pipe") return this.#pipe(file, MAX_DOCUMENT_BYTES);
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
      for (let chunk = nextChunk(descriptor), read = 0; chunk?.length; chunk = nextChunk(descriptor)) {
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
    return fs.statSync(path).isFIFO() ? this.#pipe(path, limit) : this.regular(path, limit);
  }

  async #pipe(path: string, limit: number): Promise<Buffer> {
    const descriptor = this.#opener.pipe(path);
    try {
      return await this.#gathered(chunksOfPipe(descriptor, isInherited(path)), limit);
    } finally {
      fs.closeSync(descriptor);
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
