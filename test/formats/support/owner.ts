import { FormatError, openShared, partId, partsOf } from "../../../src/formats/index.ts";
import { bytesOfText } from "../../../src/model/bytes.ts";

export const key = (...path) => ({ type: "key", path });

/** Edits one file as the planner does. The bytes are one character each, and the memory goes through JSON. */
export class Owner {
  parts = new Map();
  memory;

  constructor(format, bytes) {
    this.format = format;
    this.bytes = bytes;
  }

  get file() {
    return openShared(this.format, this.bytes);
  }

  editsOf(entry) {
    const { puts, drops, removals } = partsOf(this.format, entry, "app");
    const absent = [...drops, ...removals.map((spelling) => key(...this.file.pathOf(spelling)))];
    const edits = [
      ...absent.map((part) => ({ op: "drop", part })),
      ...puts.map((put) => ({ op: "put", ...put })),
    ];
    return edits.map((edit) => ({ ...edit, part: this.#withFormerLines(edit.part) }));
  }

  #withFormerLines(part) {
    const former = this.parts.get(partId(part))?.lines;
    return former ? { ...part, lines: [...new Set([...part.lines, ...former])] } : part;
  }

  edit(edits) {
    const { bytes, memory } = this.file.edit(edits, this.memory);
    this.bytes = bytes;
    this.memory = memory && JSON.parse(JSON.stringify(memory));
    for (const { op, part } of edits) {
      if (op === "restore" || op === "forget") this.parts.delete(partId(part));
      else this.parts.set(partId(part), part);
    }
    return bytes;
  }

  apply(entry) {
    return this.edit(this.editsOf(entry));
  }

  /** Does something other than put with the entry's parts. */
  treat(op, entry) {
    return this.edit(this.editsOf(entry).map(({ part }) => ({ op, part })));
  }

  release() {
    return this.edit([...this.parts.values()].map((part) => ({ op: "restore", part })));
  }
}

/** The file after the edit. Throws unless the edit is idempotent and a release gives the file back. */
export function edited(format, bytes, entry) {
  const owner = new Owner(format, bytes);
  const edits = owner.editsOf(entry);
  const result = owner.edit(edits);
  if (owner.edit(edits) !== result)
    throw new Error(`a second run changed it to ${JSON.stringify(owner.bytes)}`);
  if (owner.release() !== bytes) throw new Error(`the release gave ${JSON.stringify(owner.bytes)}`);
  return result;
}

export function meaningOf(format, text, path) {
  return openShared(format, bytesOfText(text)).meaning(path);
}

/** The FormatError that the work throws, if it does. Any other error goes on. */
export function refusalOf(work) {
  try {
    work();
    return undefined;
  } catch (error) {
    if (error instanceof FormatError) return error;
    throw error;
  }
}
