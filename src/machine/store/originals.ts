import type { Files } from "../host/files.ts";
import type { Bytes } from "#model/bytes.ts";
import type { Fingerprinter } from "#model/fingerprint.ts";
import type { Ledger } from "#model/ledger.ts";
import { STATE_FOLDER } from "#model/paths.ts";
import { listPrivate, readPrivate } from "./private-files.ts";

const ORIGINALS = `${STATE_FOLDER}/originals`;

export function originalPath(fingerprint: string): string {
  return `${ORIGINALS}/${fingerprint}`;
}

/** Undefined where it is missing or damaged: other bytes must never be given back as the original. */
export function readOriginal(files: Files, fingerprint: Fingerprinter, name: string): Bytes | undefined {
  const bytes = readPrivate(files, originalPath(name));
  return bytes !== undefined && fingerprint.bytes(bytes) === name ? bytes : undefined;
}

export function unusedOriginals(files: Files, ledger: Ledger): string[] {
  const unused = new Set(listPrivate(files, ORIGINALS));
  for (const { record } of unused.size > 0 ? ledger.claims.values() : []) {
    if (record.primitive === "path" && record.original?.type === "file")
      unused.delete(record.original.fingerprint);
  }
  return [...unused].map(originalPath);
}
