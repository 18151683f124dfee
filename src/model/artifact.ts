// An artifact is a whole file or tree that is known by a digest. Its bytes are never in a claim, an intent or the ledger.
import type { Origin, Permissions } from "./claim.ts";
import type { ModuleFailure } from "./ledger.ts";
import type { Node } from "./node.ts";

export interface Download {
  type: "download";
  /** It may hold a password, and so may the headers. */
  url: string;
  headers: Record<string, string>;
  sha256: string;
  extract?: { strip: number; maxEntries: number };
  /** For what is fetched, and for what that unpacks to. */
  maxBytes: number;
  /** How long the server may be silent. */
  timeoutMs: number;
}

export interface Checkout {
  type: "checkout";
  repository: string;
  ref: string;
  timeoutMs: number;
}

export interface ArtifactClaim {
  primitive: "artifact";
  origin: Origin;
  path: string;
  source: Download | Checkout;
  permissions: Permissions;
  keep: string[];
  exclusive: boolean;
}

/** A checkout has no digest until its ref has been resolved. */
export type Content =
  | { type: "file"; digest: string }
  | { type: "archive"; digest: string; strip: number }
  | { type: "checkout"; digest?: string };

/** The mode is that of the file or the top folder. The ids are for all that is in it. */
export interface Version {
  content: Content;
  mode: number;
  uid?: number;
  gid?: number;
}

export type TreeEntry =
  | { type: "file"; mode: number; size: number; digest: string }
  | { type: "directory"; mode: number }
  | { type: "link"; target: string };

/** What a tree holds, by paths that start with `/` at its top. Each folder comes before what is in it. */
export type Listing = ReadonlyMap<string, TreeEntry>;

/** What in a tree is not the tree's own business. The paths are as in a listing. */
export interface Sharing {
  /** What other entries own whole or edit. A version's own copy is never installed. */
  claimed: string[];
  /** What other entries give a mode and an owner. */
  accessClaimed: string[];
  /** What commands write. A version's own copy is installed, and may then change. */
  written: string[];
  /** Patterns for what the machine keeps from version to version. A version's own copy only seeds it. */
  keep: string[];
  /** Whatever else someone adds is drift. */
  exclusive: boolean;
}

export interface Resolution {
  commit: string;
  isBranch: boolean;
}

/** By place: the commit of each checkout whose ref is a name, and the id of its repository and ref. */
export type Commits = Record<string, Resolution & { id: string }>;

export interface ArtifactRecord {
  primitive: "artifact";
  path: string;
  wrote: Version;
  sharing: Sharing;
  /** The intent that put it there. A process that is inside the folder of an earlier one is left behind. */
  installed: number;
  /** What was there is the declared content, and we have never replaced it. */
  adopted?: boolean;
  /** Names the stored copy of what was there first. */
  original?: string;
  /** The content before this one, which stays in the cache for a rollback. */
  previous?: Content;
  /** For a checkout: a digest of the repository and the ref that gave its commit. */
  ref?: { id: string; isBranch: boolean };
  boot?: string;
  sensitive?: boolean;
}

/** What is at an artifact's path on one side of an operation. */
export type Side =
  /** Or a folder that holds only what is carried over. */
  | { type: "absent" }
  | { type: "found"; what: string }
  | { type: "original"; name: string }
  | ({ type: "version"; adopted?: boolean } & Version);

export interface ArtifactOperation {
  type: "artifact";
  path: string;
  before: Side;
  after: Side;
  sharing: Sharing;
  /** The hidden folder in which one side waits while the other is at the path. */
  slot: string;
  /** Where it comes from, without a password. */
  from?: string;
  ref?: string;
  /** The outgoing commit came from another ref. */
  isOtherRef?: boolean;
  /** What a program will find at the path. */
  node: Node;
  /** A fingerprint of what is there now. */
  seen: string;
  /** The paths that someone has changed, and how. */
  drift?: [path: string, how: string][];
  /** The name under which the outgoing side is stored as the original. */
  shelves?: string;
  /** What of a found folder is not at the path afterwards. The name of a folder ends with `/`. */
  leaving?: string[];
  /** In words, what only the repository of a found clone has. */
  localWork?: string;
  /** Only the mode or the owner of the path itself changes. */
  isAccessOnly?: boolean;
  /** Another entry has given back a path, and the version's own copy is to take its place. */
  hasHoles?: boolean;
  /** The content is not in the cache yet. */
  isUnfetched?: boolean;
  /** This run could not fetch it. `stale` where a module that it needs may yet put that right. */
  failure?: FetchFailure;
}

export type FetchFailure = ModuleFailure & { stale?: boolean };

/** Names the content in the cache. Two contents with one key are the same. */
export function keyOf(content: Content): string | undefined {
  return content.type === "archive" ? `${content.digest}-${content.strip}` : content.digest;
}

export function isTree({ type }: Content): boolean {
  return type !== "file";
}

export function isCommit(ref: string): boolean {
  return /^(?:[0-9a-f]{40}|[0-9a-f]{64})$/.test(ref);
}

/** A URL without its login and its query, where tokens go. A user's name over SSH is no secret, and is needed. */
export function withoutCredentials(address: string): string {
  if (!/^https?:/i.test(address) || !URL.canParse(address)) return address;
  const { origin, pathname } = new URL(address);
  return origin + pathname;
}

export function inUnits(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["bytes", "KiB", "MiB", "GiB", "TiB"][power]}`;
}
