// Reads other tools' documents, and the files that they refer to.
import { readdirSync, readlinkSync, statSync } from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import { diagnostic, type Draft } from "../documents/document.ts";
import { MAX_DOCUMENTS } from "../documents/limits.ts";
import { parseDrafts } from "../documents/parse.ts";
import { type Bytes, bytesOfBuffer } from "../model/bytes.ts";
import { type Diagnostic, InputError } from "../model/diagnostic.ts";
import type { Foreign, LocalFiles, TreeEntry, Unread } from "../documents/foreign.ts";
import { decodeText } from "./decode.ts";
import { findInputs } from "./find-inputs.ts";
import { bytesOf } from "./index.ts";
import { asUnreadable, FileReader } from "./read-file.ts";

/** `folder` stands in for the one that each file is in. Throws one InputError with all that is wrong. */
export async function loadForeign(paths: string[], folder: string | undefined): Promise<Foreign[]> {
  const reader = new FileReader();
  const errors: Diagnostic[] = [];
  const documents: Foreign[] = [];
  for (const input of findInputs(paths)) {
    const { file, type } = input;
    let drafts: Draft[] = [];
    try {
      drafts = parseDrafts(
        { text: decodeText(await bytesOf(input, reader)), file, decrypted: false, foreign: true },
        errors,
      );
    } catch (error) {
      const { message, hint, line } = asUnreadable(error);
      errors.push(diagnostic({ file, line }, `${file} ${message}`, hint));
    }
    const fileName = type === "stdin" || type === "pipe" ? undefined : basename(file);
    const place = { folder: resolve(folder ?? input.folder), fileName, isFound: type === "found" };
    for (const draft of drafts) documents.push({ draft, ...place });
  }
  if (documents.length > MAX_DOCUMENTS)
    errors.push({ message: `there are more than ${MAX_DOCUMENTS} documents` });
  if (errors.length > 0) throw new InputError(errors);
  return documents;
}

export function localFiles(): LocalFiles {
  const reader = new FileReader();
  return {
    bytes: (path) => attempt((): Bytes => bytesOfBuffer(reader.regular(path))),
    text: (path) => attempt(() => decodeText(reader.regular(path))),
    tree: (path) => attempt(() => treeOf(path, path)),
  };
}

function attempt<T>(read: () => T): T | Unread {
  try {
    return read();
  } catch (error) {
    const { message } = asUnreadable(error);
    return { message, isMissing: message === "does not exist" };
  }
}

function treeOf(top: string, folder: string): TreeEntry[] {
  const entries = readdirSync(folder, { withFileTypes: true }).toSorted((a, b) => (a.name < b.name ? -1 : 1));
  return entries.flatMap((entry): TreeEntry[] => {
    const place = join(folder, entry.name);
    const path = relative(top, place);
    if (entry.isDirectory()) return treeOf(top, place);
    if (entry.isSymbolicLink()) return [{ path, type: "link", target: readlinkSync(place) }];
    return [{ path, type: "file", isExecutable: (statSync(place).mode & 0o111) !== 0 }];
  });
}
