import type { Files } from "../../../host/files.ts";
import { isRefusal } from "#os/errors.ts";
import { childOf } from "#model/paths.ts";

/** Throws ENOTEMPTY at anything but folders. */
export function removeEmptyTree(files: Files, folder: string): void {
  const children = files.list(folder).map((name) => childOf(folder, name));
  if (children.every((child) => files.stat(child)?.type === "directory"))
    for (const child of children) removeEmptyTree(files, child);
  files.remove(folder);
}

/** Removes those of the folders that are empty and not in use, deepest first, and gives all that are no longer there. */
export function removeIfEmpty(
  files: Files,
  folders: Iterable<string>,
  isInUse: (folder: string) => boolean,
): string[] {
  return [...folders]
    .toSorted()
    .toReversed()
    .filter((folder) => {
      try {
        if (files.follow(folder) !== folder || files.stat(folder)?.type !== "directory") return true;
        if (files.list(folder).length > 0 || isInUse(folder)) return false;
        files.remove(folder);
        return true;
      } catch (error) {
        if (!isRefusal(error)) throw error;
        return false;
      }
    });
}
