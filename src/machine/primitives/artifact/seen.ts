// What the planner sees of artifacts.
import type { ClaimId } from "#model/address.ts";
import {
  withoutCredentials,
  type Checkout,
  type Content,
  type FetchFailure,
  type Listing,
  type Resolution,
} from "#model/artifact.ts";
import type { Bytes } from "#model/bytes.ts";
import type { Failure } from "#model/diagnostic.ts";
import type { Disk, Stat } from "#model/disk.ts";
import { publicDigest } from "#model/fingerprint.ts";
import type { Node } from "#model/node.ts";
import type { TreeView } from "./survey.ts";

/** A downloaded file up to this size counts for its readers like any other, key by key. */
export const SMALL_BYTES = 256 * 1024;

export interface ArtifactsSeen {
  tree(place: string): TreeView;
  /** Undefined until the content has been fetched. */
  listing(content: Content): Listing | undefined;
  isCached(content: Content): boolean;
  /** Those of a small file that has been fetched. */
  bytes(content: Content): Bytes | undefined;
  original(name: string): Stat | undefined;
  /** By the path of a checkout: the commit to use, or why the repository could not be asked. */
  commits: ReadonlyMap<string, Resolution | Failure>;
  /** What this run has failed to fetch. */
  failures: ReadonlyMap<ClaimId, FetchFailure>;
}

export function refIdOf({ repository, ref }: Checkout): string {
  return publicDigest([withoutCredentials(repository), ref]).slice(0, 32);
}

/** Contents for a file that is too large to read, or is not here yet. No format parses them. */
export function standInFor(digest: string | undefined): Bytes {
  return `\0${digest}` as Bytes;
}

/** What is at the place, without reading a large file. */
export function nodeOfArtifact(disk: Disk, artifacts: ArtifactsSeen | undefined, place: string): Node {
  const { type, size = 0 } = disk.outline(place);
  const tree = type === "file" && size > SMALL_BYTES ? artifacts?.tree(place) : undefined;
  if (tree === undefined) return disk.node(place);
  return { type: "file", bytes: standInFor(tree.digest("")), mode: tree.stat("")?.mode ?? 0 };
}
