import fs from "node:fs";
import { Failure } from "#model/diagnostic.ts";
import { childOf, nameOf, parentOf } from "#model/paths.ts";
import { errorCode } from "./errors.ts";

/** Names a thing without opening it, so it needs no right to read. Node does not export it. */
export const O_PATH = 0o10000000;
const HOLD = O_PATH | fs.constants.O_DIRECTORY | fs.constants.O_NOFOLLOW;
const STICKY = 0o1000;
const MAX_HELD = 64;

export interface Folder {
  /** A path to the folder that no other user can redirect. */
  at: string;
  descriptor?: number;
  device: number;
  uid: number;
  /** Its mode lets others write in it. An ACL that does shows in the group's bits. */
  isOpen: boolean;
  /** Someone who is neither root nor us can put things in it. */
  isShared: boolean;
  isSticky: boolean;
}

export type NoFolder = "ENOENT" | "ENOTDIR";

/**
 * Stands in for openat(2), which Node lacks. A folder that another user could swap for a link is held open
 * and named through /proc. Any other keeps its plain path, and costs one lstat however many files it has.
 */
export class HeldFolders {
  readonly #self: number;
  readonly #known = new Map<string, Folder>();
  #held = 0;
  #expiry: NodeJS.Immediate | undefined;

  constructor(self: number) {
    this.#self = self;
  }

  /** The path must be absolute and resolved. A link that has appeared in it since counts as no folder. */
  find(path: string): Folder | NoFolder {
    let folder: Folder | NoFolder | undefined = this.#known.get(path);
    if (folder !== undefined) return folder;
    folder = path === "/" ? this.#described("/", fs.lstatSync("/")) : this.#enter(path);
    if (typeof folder === "string") return folder;
    this.#known.set(path, folder);
    // Folders are released at the next await: a command may change their owner, and a held one cannot be unmounted.
    this.#expiry ??= setImmediate(() => this.release());
    return folder;
  }

  /** The thing at the path was moved, removed, or given another owner or mode. */
  changed(path: string): void {
    if (this.#known.has(path)) this.release();
  }

  /** Call this only between file operations, since the number of a closed descriptor is soon reused. */
  trim(): void {
    if (this.#held > MAX_HELD) this.release();
  }

  release(): void {
    for (const { descriptor } of this.#known.values()) if (descriptor !== undefined) fs.closeSync(descriptor);
    this.#known.clear();
    this.#held = 0;
    clearImmediate(this.#expiry);
    this.#expiry = undefined;
  }

  #enter(path: string): Folder | NoFolder {
    const parent = this.find(parentOf(path));
    if (typeof parent === "string") return parent;
    const at = childOf(parent.at, nameOf(path));
    const stats = fs.lstatSync(at, { throwIfNoEntry: false });
    if (!stats?.isDirectory()) return stats ? "ENOTDIR" : "ENOENT";
    const staysPut =
      !parent.isShared || (parent.isSticky && this.#trusts(parent.uid) && this.#trusts(stats.uid));
    return staysPut && parent.descriptor === undefined ? this.#described(at, stats) : this.#hold(at);
  }

  #hold(at: string): Folder | NoFolder {
    const descriptors = descriptorFolder();
    let descriptor: number;
    try {
      descriptor = fs.openSync(at, HOLD);
    } catch (error) {
      const code = errorCode(error);
      if (code === "ENOENT" || code === "ENOTDIR") return code;
      throw error;
    }
    this.#held++;
    return { ...this.#described(`${descriptors}/${descriptor}`, fs.fstatSync(descriptor)), descriptor };
  }

  #described(at: string, { dev: device, uid, gid, mode }: fs.Stats): Folder {
    // With a umask of 002, all of a user's folders can be written by a group that has only that user.
    const isOurGroup = process.getuid?.() !== 0 && gid === process.getgid?.();
    const isOpen = (mode & (isOurGroup ? 0o002 : 0o022)) !== 0;
    return {
      at,
      device,
      uid,
      isOpen,
      isShared: isOpen || !this.#trusts(uid),
      isSticky: (mode & STICKY) !== 0,
    };
  }

  #trusts(uid: number): boolean {
    return uid === 0 || uid === this.#self;
  }
}

let ownDescriptors: string | undefined;

/** Uses our PID in place of `self`, so that a program that we run can use the path too. */
export function descriptorFolder(): string {
  try {
    return (ownDescriptors ??= `/proc/${fs.readlinkSync("/proc/self")}/fd`);
  } catch {
    throw new Failure(
      "NoProc",
      "a folder that another user can write is safe to use only with /proc; mount it",
    );
  }
}
