import { realpathSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { MAX_DOCUMENTS } from "../documents/limits.ts";
import { InputOpener } from "./open-input.ts";
import { asUnreadable, Unreadable } from "./unreadable.ts";

const DOCUMENT_NAME = /\.(ya?ml|json)(\.age)?$/i;
export const MAX_NAMES_SEEN = 200_000;

export interface InputFile {
  /** The name that messages show. */
  file: string;
  /** `found` is a file in a folder that was given. */
  type: "given" | "found" | "pipe" | "stdin";
  /** Every path and link to one file gives the same real path. */
  realPath: string;
  /** The folder in which its relative sources are looked for. */
  folder: string;
  failure?: Unreadable;
}

/** Expands folders into their files, and lists each file once. */
export function findInputs(paths: string[]): InputFile[] {
  const inputs = new Map<string, InputFile>();
  for (const input of paths.flatMap(inputsAt))
    if (inputs.get(input.realPath)?.type !== "given") inputs.set(input.realPath, input);
  return [...inputs.values()];
}

export function realPathOf(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    // The error is reported when the file is read.
    return path;
  }
}

function inputsAt(path: string): InputFile[] {
  if (path === "-" || path === "/dev/stdin")
    return [{ file: "standard input", type: "stdin", realPath: "-", folder: "." }];
  try {
    const stats = statSync(path);
    if (stats.isFIFO()) return [{ ...fileInput(path, "pipe"), folder: "." }];
    return stats.isDirectory() ? inputsUnder(path) : [fileInput(path, "given")];
  } catch (error) {
    return [{ ...fileInput(path, "given"), failure: asUnreadable(error) }];
  }
}

function fileInput(file: string, type: InputFile["type"]): InputFile {
  return { file, type, realPath: realPathOf(file), folder: dirname(file) };
}

function inputsUnder(top: string): InputFile[] {
  const inputs: InputFile[] = [];
  const opener = new InputOpener();
  const visited = new Set<string>();
  let seen = 0;

  function visit(folder: string): void {
    const realPath = realPathOf(folder);
    if (visited.has(realPath)) return;
    visited.add(realPath);
    const children = opener.list(folder).filter(({ name }) => !name.startsWith("."));
    seen += children.length;
    for (const child of children) {
      const path = join(folder, child.name);
      if (child.isDirectory() || (child.isSymbolicLink() && leadsToFolder(path))) visitOrReport(path);
      else if (DOCUMENT_NAME.test(child.name)) inputs.push(fileInput(path, "found"));
      if (seen > MAX_NAMES_SEEN || inputs.length > MAX_DOCUMENTS)
        throw new Unreadable(
          `holds more than ${MAX_DOCUMENTS} files of documents, or ${MAX_NAMES_SEEN} files in all`,
          "Name a folder that holds only the documents and their sources.",
        );
    }
  }

  function visitOrReport(folder: string): void {
    try {
      visit(folder);
    } catch (error) {
      if (error instanceof Unreadable) throw error;
      inputs.push({ ...fileInput(folder, "given"), failure: asUnreadable(error) });
    }
  }

  visit(top);
  return inputs;
}

function leadsToFolder(link: string): boolean {
  try {
    return statSync(link).isDirectory();
  } catch {
    return false;
  }
}
