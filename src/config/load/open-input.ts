import fs from "node:fs";
import { resolve } from "node:path";
import { SafePaths } from "../../os/safe-paths.ts";
import { childOf, parentOf } from "../../model/paths.ts";
import { Unreadable } from "./unreadable.ts";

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
