// Reads other tools' documents, and the files that they refer to.
import { readlinkSync, statSync } from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import type { Foreign, LocalFiles, TreeEntry, Unread } from "../documents/foreign.ts";
import { type Bytes, bytesOfBuffer } from "#model/bytes.ts";
import { InputError } from "#model/diagnostic.ts";
import { decodeText, FileReader } from "./read-file.ts";
import { InputOpener, MAX_NAMES_SEEN } from "./inputs.ts";
import { parseFiles, refuseManyDocuments } from "./index.ts";
import { asUnreadable, Unreadable } from "./unreadable.ts";

/** `folder` replaces each file's own folder as the start of relative paths. Throws one InputError with every error. */
export async function loadForeign(paths: string[], folder: string | undefined): Promise<Foreign[]> {
  const files = await parseFiles(paths, { reader: new FileReader() });
  refuseManyDocuments(files);
  const errors = files.flatMap((file) => file.errors);
  if (errors.length > 0) throw new InputError(errors);
  return files.flatMap(({ input, drafts }) => {
    const fileName = input.type === "stdin" || input.type === "pipe" ? undefined : basename(input.file);
    const place = { folder: resolve(folder ?? input.folder), fileName, isFound: input.type === "found" };
    return drafts.map((draft) => ({ draft, ...place }));
  });
}

export function localFiles(): LocalFiles {
  const reader = new FileReader();
  return {
    bytes: (path) => attempt((): Bytes => bytesOfBuffer(reader.regular(path))),
    text: (path) => attempt(() => decodeText(reader.regular(path))),
    tree: (path) => attempt(() => treeOf(path)),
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

function treeOf(top: string): TreeEntry[] {
  const opener = new InputOpener();
  let seen = 0;
  const entriesIn = (folder: string): TreeEntry[] =>
    opener.list(folder).flatMap((entry): TreeEntry[] => {
      if (++seen > MAX_NAMES_SEEN) throw new Unreadable(`holds more than ${MAX_NAMES_SEEN} files`);
      const place = join(folder, entry.name);
      const path = relative(top, place);
      if (entry.isDirectory()) return entriesIn(place);
      if (entry.isSymbolicLink()) return [{ path, type: "link", target: readlinkSync(place) }];
      return [{ path, type: "file", isExecutable: (statSync(place).mode & 0o111) !== 0 }];
    });
  return entriesIn(top);
}
