import type { Bytes, Contents } from "#model/bytes.ts";
import type { Stat } from "#model/disk.ts";
import type { Access } from "#model/node.ts";
import type { Lender } from "#os/safe-paths.ts";

/**
 * The files under the managed root, by their paths on that machine. Links among a path's folders resolve inside the
 * root, and a link at its end is never followed. No other user can redirect a call by swapping a folder for a link.
 * Nothing is durable until it is synced. Errors carry the system's `code`.
 */
export interface Files {
  /** What goes before a path to name it outside the root: empty for `/`. */
  readonly root: string;
  /** The path with the links among its folders resolved. */
  place(path: string): string;
  /** The path with every link resolved. */
  follow(path: string): string;
  /** Undefined where nothing is there. */
  stat(path: string): Stat | undefined;
  /** Refuses anything but a regular file of at most `limit` bytes. */
  read(path: string, limit: number): Bytes;
  list(folder: string): string[];
  /** Each place where something is mounted. */
  mountPoints(): string[];
  /** A new file, which only we can read until it has its owner and mode. */
  create(path: string, bytes: Contents, access: Access): void;
  /** Replaces the contents of the same inode. Not atomic. */
  overwrite(path: string, bytes: Bytes): void;
  append(path: string, bytes: Bytes): void;
  makeFolder(path: string, access: Access): void;
  makeLink(path: string, target: string): void;
  setAccess(path: string, access: Access): void;
  /** Copies each file's SELinux label, ACL, extended attributes and mode to the file of the same name in the folder. */
  copyAttributes(paths: string[], folder: string): Promise<void>;
  rename(from: string, to: string): void;
  hardLink(existing: string, name: string): void;
  /** A descriptor, for a file that is too large to read or write whole. */
  open(path: string, flags: number): number;
  /** Gives names for folders and files that hold until the work ends, in another process too. */
  lend<T>(work: (lender: Lender) => Promise<T>): Promise<T>;
  /** A file, a link or an empty folder. */
  remove(path: string): void;
  /** Makes the files' contents and the folders' entries durable. */
  sync(paths: string[]): Promise<void>;
  /** Forgets where links led, since others may have changed them. */
  refresh(): void;
}
