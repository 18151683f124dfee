import fs from "node:fs";
import { resolve } from "node:path";
import { SafePaths } from "../../os/safe-paths.ts";
import { childOf, parentOf } from "../../model/paths.ts";
import { Unreadable } from "./unreadable.ts";

const { O_RDONLY, O_NONBLOCK, O_NOCTTY } = fs.constants;
const READ = O_RDONLY | O_NONBLOCK | O_NOCTTY;

/** What the shell opened for us. It may have no other name. */
export function isInherited(path: string): boolean {
  return /^\/(dev|proc\/self)\/(fd\/\d+|stdin)$/.test(path);
}

/** Opens what a person or a document names. As root, it follows links by the rule for managed paths. */
export class InputOpener {
  /** Whoever runs us with sudo could have named any file, so their links are as good as root's. */
  readonly #paths =
    process.getuid?.() === 0 ? new SafePaths("/", Number(process.env.SUDO_UID) || 0) : undefined;

  /** The caller closes it. Looks first, since to open a device can set it going. */
  regular(path: string): number {
    const paths = isInherited(path) ? undefined : this.#paths;
    if (!paths) {
      const stats = fs.statSync(path);
      refuseIrregular(stats.isFile(), stats.isDirectory());
      return fs.openSync(path, READ);
    }
    let place = absolute(paths, path);
    let stat = paths.stat(place);
    if (stat?.type === "link") stat = paths.stat((place = paths.links.follow(place)));
    if (stat?.what) throw new Unreadable(`is ${stat.what}`, "Put a copy in its place.");
    if (stat) refuseIrregular(stat.type === "file", stat.type === "directory");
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

function refuseIrregular(isFile: boolean, isFolder: boolean): void {
  if (!isFile) throw new Unreadable(isFolder ? "is a folder" : "is not a regular file");
}

/** As for the kernel, `..` leaves the folder that a link led to. */
function absolute(paths: SafePaths, path: string): string {
  if (!path.includes("..")) return resolve(path);
  let reached = path.startsWith("/") ? "/" : process.cwd();
  for (const name of path.split("/")) {
    if (name === "..") reached = parentOf(paths.links.follow(reached));
    else if (name !== "" && name !== ".") reached = childOf(reached, name);
  }
  return reached;
}
