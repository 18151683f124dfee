import { realpathSync, statSync } from "node:fs";
import fs from "node:fs";
import { dirname, join, resolve } from "node:path";
import { childOf, parentOf } from "#model/paths.ts";
import { SafePaths } from "#os/safe-paths.ts";
import { MAX_DOCUMENTS } from "../documents/limits.ts";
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

const { O_RDONLY, O_NONBLOCK, O_NOCTTY } = fs.constants;
const READ = O_RDONLY | O_NONBLOCK | O_NOCTTY;

/** Whether the path names a descriptor that the shell opened for us. Such a file may have no other path. */
export function isInherited(path: string): boolean {
  return /^\/(dev|proc\/self)\/(fd\/\d+|stdin)$/.test(path);
}

/** Opens the files that a user or a document names. As root, it follows only the links that a managed path may. */
export class InputOpener {
  /** Whoever runs us with sudo could have named any file, so their links are trusted like root's. */
  readonly #paths =
    process.getuid?.() === 0 ? new SafePaths("/", Number(process.env.SUDO_UID) || 0) : undefined;

  /** The caller closes the descriptor. The type is checked first, since opening a device can have side effects. */
  regular(path: string): number {
    const paths = isInherited(path) ? undefined : this.#paths;
    if (!paths) {
      const stats = fs.statSync(path);
      if (!stats.isFile()) throw notRegular({ isFolder: stats.isDirectory() });
      return fs.openSync(path, READ);
    }
    let place = absolute(paths, path);
    let stat = paths.stat(place);
    if (stat?.type === "link") stat = paths.stat((place = paths.links.follow(place)));
    if (stat?.what) throw new Unreadable(`is ${stat.what}`, "Put a copy in its place.");
    if (stat && stat.type !== "file") throw notRegular({ isFolder: stat.type === "directory" });
    return paths.open(place, READ);
  }

  pipe(path: string): number {
    const paths = isInherited(path) ? undefined : this.#paths;
    return paths ? paths.open(paths.links.follow(absolute(paths, path)), READ) : fs.openSync(path, READ);
  }

  list(folder: string): fs.Dirent[] {
    const read = (at: string): fs.Dirent[] => fs.readdirSync(at, { withFileTypes: true });
    const entries = this.#paths?.inside(absolute(this.#paths, folder), ({ at }) => read(at)) ?? read(folder);
    return entries.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  }
}

function notRegular({ isFolder }: { isFolder: boolean }): Unreadable {
  return new Unreadable(isFolder ? "is a folder" : "is not a regular file");
}

/** Resolves `..` as the kernel does: after a link, it is the parent of the link's target. */
function absolute(paths: SafePaths, path: string): string {
  if (!path.includes("..")) return resolve(path);
  let reached = path.startsWith("/") ? "/" : process.cwd();
  for (const name of path.split("/")) {
    if (name === "..") reached = parentOf(paths.links.follow(reached));
    else if (name !== "" && name !== ".") reached = childOf(reached, name);
  }
  return reached;
}
