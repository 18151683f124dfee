import { Failure } from "../../../model/diagnostic.ts";
import type { Disk, Outline } from "../../../model/disk.ts";

/** Resolves links, but leaves a path with an unsafe link as it is: we never write behind such a link. */
export function followed(disk: Disk, path: string): string {
  try {
    return disk.follow(path);
  } catch (error) {
    if (error instanceof Failure) return path;
    throw error;
  }
}

/** What lies behind a link that we will not follow counts as `other`. */
export function typeAt(disk: Disk, place: string): Outline["type"] {
  try {
    return disk.outline(place).type;
  } catch (error) {
    if (error instanceof Failure) return "other";
    throw error;
  }
}
