import type { Draft } from "./document.ts";
import type { Bytes } from "#model/bytes.ts";

/** One document of another tool. */
export interface Foreign {
  draft: Draft;
  /** The absolute folder that its relative paths start from. */
  folder: string;
  /** Its file's name. Absent for standard input. */
  fileName?: string;
  /** Its file was found in a folder, and not named by the user. */
  isFound: boolean;
}

/** Why a file cannot be read. The message follows the file's name. */
export interface Unread {
  message: string;
  isMissing: boolean;
}

export type TreeEntry = { path: string } & (
  { type: "file"; isExecutable: boolean } | { type: "link"; target: string }
);

/** The files that a document refers to, by absolute path. */
export interface LocalFiles {
  bytes(path: string): Bytes | Unread;
  text(path: string): string | Unread;
  /** The files and links under a folder, by relative path, sorted. */
  tree(path: string): TreeEntry[] | Unread;
}
