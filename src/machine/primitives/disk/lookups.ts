import { unlessFailure } from "../../../model/diagnostic.ts";
import type { Disk, Outline } from "../../../model/disk.ts";

/** Resolves links, but leaves a path with an unsafe link as it is: we never write behind such a link. */
export function followed(disk: Disk, path: string): string {
  return unlessFailure(() => disk.follow(path)) ?? path;
}

/** What lies behind a link that we will not follow counts as `other`. */
export function typeAt(disk: Disk, place: string): Outline["type"] {
  return unlessFailure(() => disk.outline(place).type) ?? "other";
}
