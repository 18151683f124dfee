import type { Bytes } from "../model/bytes.ts";
import type { FormatName } from "../model/part.ts";
import { FormatError, type SharedFile } from "./editing.ts";

export { inferFormat } from "./infer.ts";
export { describePart, overlap, partId } from "./parts.ts";
import type { KeySpelling, Part } from "../model/part.ts";
import type { Value } from "../model/value.ts";

export function openShared(format: FormatName, _bytes: Bytes | undefined): SharedFile {
  throw new FormatError(`${format} files cannot be edited yet`);
}

export interface EditEntry {
  set?: Record<string, Value> | undefined;
  add?: Record<string, Value> | undefined;
  remove?: KeySpelling[] | undefined;
  lines?: string[] | undefined;
  block?: string | undefined;
}

export function partsOf(
  format: FormatName,
  _entry: EditEntry,
  _blockName: string,
): { puts: { part: Part; value: Value }[]; removals: KeySpelling[] } {
  throw new FormatError(`${format} files cannot be edited yet`);
}
