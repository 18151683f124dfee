// Large content, by digest. All but the originals and the listings can be fetched or computed again.
import { keyOf, type Content, type Listing, type Resolution, type TreeEntry } from "#model/artifact.ts";
import { STATE_FOLDER } from "#model/paths.ts";
import type { Files } from "../host/files.ts";
import { readSealed, seal } from "./envelope.ts";
import { writePrivate } from "./private-files.ts";

export const CONTENT_FOLDER = `${STATE_FOLDER}/content`;

export type Shelf =
  "files" | "clones" | "listings" | "repositories" | "refs" | "digests" | "originals" | "tmp";

const ADVICE = "Remove that file: the next apply makes it again.";

export function shelfPath(shelf: Shelf, name?: string): string {
  return `${CONTENT_FOLDER}/${shelf}${name === undefined ? "" : `/${name}`}`;
}

/** The downloaded file, or the clone. Undefined for a ref that is not resolved yet. */
export function contentPath({ type, digest }: Content): string | undefined {
  return digest && shelfPath(type === "checkout" ? "clones" : "files", digest);
}

export function listingPath(content: Content): string | undefined {
  return content.type === "file" || content.digest === undefined
    ? undefined
    : shelfPath("listings", `${keyOf(content)}.json`);
}

/** Each file is renamed into place once it is whole and durable, so to be there is to be good. */
export function isCached(files: Files, content: Content): boolean {
  const paths = [contentPath(content), ...(content.type === "file" ? [] : [listingPath(content)])];
  return paths.every((path) => path !== undefined && files.stat(path) !== undefined);
}

export function readListing(files: Files, content: Content): Listing | undefined {
  const path = listingPath(content);
  const entries = path && (readSealed(files, path, ADVICE) as [string, TreeEntry][] | undefined);
  return entries ? new Map(entries) : undefined;
}

export function refPath(id: string): string {
  return shelfPath("refs", `${id}.json`);
}

/** The commit that the ref had when it was last fetched. */
export function readResolution(files: Files, id: string): Resolution | undefined {
  return readSealed(files, refPath(id), ADVICE) as Resolution | undefined;
}

export function writeContentJson(files: Files, path: string, body: unknown): Promise<void> {
  return writePrivate(files, new Map([[path, seal(JSON.stringify(body))]]));
}
