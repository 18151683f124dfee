import fs from "node:fs";
import { Failure } from "#model/diagnostic.ts";
import { LinkResolver } from "#model/links.ts";
import { childOf, nameOf, parentOf } from "#model/paths.ts";
import type { Stat } from "#model/disk.ts";
import { errorCode, systemError } from "./errors.ts";
import { descriptorFolder, HeldFolders, O_PATH, type Folder, type NoFolder } from "./held-folders.ts";

const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK, O_NOCTTY, O_EXCL, O_DIRECTORY } = fs.constants;

/** A link, a pipe or a terminal swapped in for a file must neither lead us elsewhere nor hang us. */
const WARILY = O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;

/** Turns paths under a root into paths for the kernel that no other user can redirect. */
export class SafePaths {
  /** Empty for `/`. */
  readonly root: string;
  readonly links: LinkResolver;
  readonly #folders: HeldFolders;

  /** `root` is absolute, with no link in it. The links and folders of `self` are trusted like root's. */
  constructor(root: string, self: number) {
    this.root = root === "/" ? "" : root;
    this.#folders = new HeldFolders(self);
    this.links = new LinkResolver((place) => this.#statAt(place), self);
  }

  refresh(): void {
    this.links.forget();
    this.#folders.release();
  }

  /** The thing at the path was moved, removed, or given another owner or mode. */
  changed(path: string): void {
    this.#folders.changed(this.#outside(this.links.place(path)));
  }

  stat(path: string): Stat | undefined {
    return this.#statAt(this.#place(path));
  }

  /** For a call that follows no link at the end of its path. */
  at<T>(path: string, call: (at: string, folder: Folder) => T): T {
    return this.#in(this.#place(path), call);
  }

  atBoth(first: string, second: string, call: (first: string, second: string) => void): void {
    const [one, other] = [this.#place(first), this.#place(second)];
    this.#in(one, (atOne) => this.#in(other, (atOther) => call(atOne, atOther)));
  }

  /** For a call on the folder that the path leads to. */
  inside<T>(path: string, call: (folder: Folder) => T): T {
    this.#folders.trim();
    return this.#using(this.links.follow(path), call);
  }

  /** Follows no link at the end of the path, and refuses a hard link that a user may have made. */
  open(path: string, flags: number): number {
    return this.at(path, (at, folder) => {
      const descriptor = fs.openSync(at, flags | WARILY, 0o600);
      if (!folder.isShared || flags & O_EXCL) return descriptor;
      try {
        const stats = fs.fstatSync(descriptor);
        const what = stats.isDirectory() ? undefined : plantedAs(folder, stats, () => lstat(at));
        // The code makes a caller that only reads treat it as an unreadable file.
        if (what) throw Object.assign(new Failure("UnsafeLink", `${path} is ${what}`), { code: "EMLINK" });
        return descriptor;
      } catch (error) {
        fs.closeSync(descriptor);
        throw error;
      }
    });
  }

  /** Gives names for folders and files that hold until the work ends, in another process too. */
  async lend<T>(work: (lender: Lender) => Promise<T>): Promise<T> {
    const descriptors: number[] = [];
    const named = (descriptor: number): string => {
      descriptors.push(descriptor);
      return `${descriptorFolder()}/${descriptor}`;
    };
    try {
      return await work({
        file: (path) => named(this.open(path, O_RDONLY)),
        folder: (path) =>
          this.inside(path, ({ at, descriptor, isShared }) => ({
            at: descriptor === undefined ? at : named(fs.openSync(at, O_PATH | O_DIRECTORY)),
            isShared,
          })),
      });
    } finally {
      for (const descriptor of descriptors) fs.closeSync(descriptor);
    }
  }

  #place(path: string): string {
    this.#folders.trim();
    return this.links.place(path);
  }

  #outside(place: string): string {
    return place === "/" ? this.root || "/" : this.root + place;
  }

  #in<T>(place: string, call: (at: string, folder: Folder) => T): T {
    // The root may be held, and its name in /proc is a link, so it is reached as its own ".".
    return this.#using(parentOf(place), (folder) => call(childOf(folder.at, nameOf(place) || "."), folder));
  }

  #using<T>(place: string, call: (folder: Folder) => T, found = this.#folders.find(this.#outside(place))): T {
    if (typeof found === "string") throw noFolder(found, this.#outside(place));
    try {
      return call(found);
    } catch (error) {
      if (found.descriptor !== undefined && error instanceof Error)
        error.message = error.message.replaceAll(new RegExp(`${found.at}\\b`, "g"), () =>
          this.#outside(place),
        );
      throw error;
    }
  }

  #statAt(place: string): Stat | undefined {
    const folder = this.#folders.find(this.#outside(parentOf(place)));
    if (typeof folder === "string") return undefined;
    return this.#using(parentOf(place), () => statIn(folder, place), folder);
  }
}

export interface Lender {
  file(path: string): string;
  folder(path: string): Pick<Folder, "at" | "isShared">;
}

function noFolder(code: NoFolder, outside: string): Error {
  const error = systemError(code, `${outside} ${code === "ENOENT" ? "does not exist" : "is not a folder"}`);
  return Object.assign(error, { syscall: "open" });
}

function statIn(folder: Folder, place: string): Stat | undefined {
  const at = childOf(folder.at, nameOf(place) || ".");
  const stats = lstat(at);
  if (!stats) return undefined;
  const { uid, gid, size, mtimeMs: modifiedMs, ctimeMs: changedMs } = stats;
  const stat: Stat = {
    type: typeOf(stats),
    mode: stats.mode & 0o7777,
    uid,
    gid,
    size,
    inode: stats.ino,
    modifiedMs,
    changedMs,
  };
  if (stat.type === "link") stat.target = fs.readlinkSync(at);
  if (!folder.isShared || stat.type === "directory") return stat;
  // The owner decides whether a link is followed, so owner and target must be those of one link.
  const what = plantedAs(folder, stats, () => (stat.type === "link" ? lstat(at) : stats));
  return what ? { ...stat, type: "other", target: undefined, what } : stat;
}

function typeOf(stats: fs.Stats): Stat["type"] {
  if (stats.isFile()) return "file";
  if (stats.isDirectory()) return "directory";
  return stats.isSymbolicLink() ? "link" : "other";
}

function lstat(at: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(at, { throwIfNoEntry: false });
  } catch (error) {
    if (errorCode(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/**
 * Describes the problem if a user may have linked someone else's file into a shared folder. The name is looked up
 * again, since removing a hard link after we open it would leave a file that seems to have one name.
 */
function plantedAs(
  folder: Folder,
  used: fs.Stats,
  lookAgain: () => fs.Stats | undefined,
): string | undefined {
  if (used.uid === folder.uid && !folder.isOpen) return undefined;
  const now = lookAgain();
  const isSame = now?.ino === used.ino && (!used.isSymbolicLink() || now.ctimeMs === used.ctimeMs);
  if (!isSame) return "being replaced by someone else";
  return now.nlink > 1
    ? `a hard link to a file of user ${now.uid}, in a folder that another user can write`
    : undefined;
}
