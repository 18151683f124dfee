import type { Files } from "../../../host/files.ts";
import { SET_GROUP_ID } from "#model/node.ts";
import { childOf, nameOf, parentOf } from "#model/paths.ts";
import { removeTree } from "../../../store/private-files.ts";
import { accessIn, makeFolder, makeFolders } from "./new-folders.ts";

export function stagingFolderOf(folder: string, sequence: number): string {
  return childOf(folder, `.lightfoot-${sequence}`);
}

/**
 * Where things are made before they take their places: in a hidden folder inside their own, so that they inherit
 * the same group, ACL and label, and no glob sees them. A folder that is not there yet is itself made in its
 * parent's, so that one rename brings it with all that it holds.
 */
export class Staging {
  readonly #files: Files;
  readonly #sequence: number;
  /** By the folder that they stand in for. */
  readonly #hidden = new Map<string, string>();
  readonly #new = new Map<string, { staged: string; top: string }>();

  /** `sequence` names the hidden folders, so that a later run finds them. */
  constructor(files: Files, sequence: number) {
    this.#files = files;
    this.#sequence = sequence;
  }

  /** `owner` is the path's own, who may also get the folders that are made for it. */
  pathFor(path: string, owner?: number): string {
    return childOf(this.folderFor(parentOf(path), owner), nameOf(path));
  }

  folderFor(folder: string, owner?: number): string {
    return this.#hidden.get(folder) ?? this.#new.get(folder)?.staged ?? this.#make(folder, owner);
  }

  /** The outermost folder above the path that was not there, and is staged in its place. */
  newFolderAbove(path: string): string | undefined {
    return this.#new.get(parentOf(path))?.top;
  }

  /** Removes what is staged for each existing folder that passes the test. */
  remove(isDone: (folder: string) => boolean = () => true): void {
    for (const [folder, hidden] of this.#hidden) {
      if (!isDone(folder)) continue;
      removeTree(this.#files, hidden);
      this.#hidden.delete(folder);
    }
  }

  #make(folder: string, owner: number | undefined): string {
    const there = this.#files.stat(folder);
    if (there === undefined) {
      const staged = this.pathFor(folder, owner);
      const parent = this.#new.get(parentOf(folder))?.staged ?? parentOf(folder);
      makeFolder(this.#files, staged, accessIn(this.#files, parent, owner));
      this.#new.set(folder, { staged, top: this.newFolderAbove(folder) ?? folder });
      return staged;
    }
    // It refuses what is there and is no folder.
    makeFolders(this.#files, folder);
    const hidden = stagingFolderOf(folder, this.#sequence);
    removeTree(this.#files, hidden);
    this.#files.makeFolder(hidden, { mode: 0o700 | (there.mode & SET_GROUP_ID) });
    this.#hidden.set(folder, hidden);
    return hidden;
  }
}
