import type { Bytes } from "./bytes.ts";
import type { Fingerprinter } from "./fingerprint.ts";

/** An absent id is not managed: it stays as it is, or a new file gets that of our process. */
export interface Access {
  mode: number;
  uid?: number;
  gid?: number;
}

export type FileNode = { type: "file"; bytes: Bytes } & Access;

/** What is at a path, or should be. */
export type Node =
  | FileNode
  | ({ type: "directory" } & Access)
  | { type: "link"; target: string; uid?: number }
  | { type: "absent" }
  /** Something that we can neither read nor put back, such as a pipe. */
  | { type: "other"; what: string };

/** A node as the ledger remembers it, with a fingerprint in place of the contents. */
export type Stamp = Exclude<Node, FileNode> | ({ type: "file"; fingerprint: string } & Access);

/** Stands in a plan for the id of an account that has yet to be made. */
export const FUTURE_ID = -1;

/** On a folder, it gives what is made there the folder's group. */
export const SET_GROUP_ID = 0o2000;

export const ABSENT = { type: "absent" } as const;

export function stampOf(node: Node, fingerprint: Fingerprinter): Stamp {
  if (node.type !== "file") return node;
  const { mode, uid, gid } = node;
  return { type: "file", fingerprint: fingerprint.bytes(node.bytes), mode, uid, gid };
}

/** Whether the node that is there matches the wanted one in every field that is managed. */
export function satisfies<T extends Node | Stamp>(there: T, wanted: T): boolean {
  if (there.type !== wanted.type || there.type === "other") return false;
  return (
    substanceOf(there) === substanceOf(wanted) &&
    (!("mode" in there && "mode" in wanted) || grants(there, wanted))
  );
}

/** Whether two nodes differ in their mode and owner at most. */
export function sameSubstance<T extends Node | Stamp>(a: T, b: T): boolean {
  return a.type === b.type && substanceOf(a) === substanceOf(b);
}

export function isWorldReadable(mode: number): boolean {
  return (mode & 0o004) !== 0;
}

export function isPrivate(node: Node | Stamp): boolean {
  return node.type === "file" && !isWorldReadable(node.mode);
}

export function describeNode(node: Node | Stamp): string {
  if (node.type === "link") return `a link to ${node.target}`;
  if (node.type === "other") return node.what;
  return { file: "a file", directory: "a folder", absent: "nothing" }[node.type];
}

function substanceOf(node: Node | Stamp): string {
  if (node.type === "file") return "bytes" in node ? node.bytes : node.fingerprint;
  return node.type === "link" ? node.target : "";
}

function grants(there: Access, wanted: Access): boolean {
  return (
    there.mode === wanted.mode &&
    (wanted.uid === undefined || there.uid === wanted.uid) &&
    (wanted.gid === undefined || there.gid === wanted.gid)
  );
}

export function bytesOf(node: Node): Bytes | undefined {
  return node.type === "file" ? node.bytes : undefined;
}
