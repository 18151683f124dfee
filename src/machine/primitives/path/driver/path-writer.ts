import type { Files } from "../../../host/files.ts";
import { errorCode } from "#os/errors.ts";
import { groupBy } from "#model/group-by.ts";
import { ABSENT, sameSubstance, satisfies, type Access, type FileNode, type Node } from "#model/node.ts";
import { ancestorsOf, parentOf } from "#model/paths.ts";
import { readNode } from "./disk.ts";
import { removeEmptyTree } from "./folders.ts";
import { makeFolders } from "./new-folders.ts";
import type { PathChange, Writing } from "./path-change.ts";
import { Staging } from "./staging.ts";

/** An executable, a library, a script or a jar is read while it runs, and would crash if it were overwritten. */
// oxlint-disable-next-line no-control-regex
const PROGRAM = /^(\x7fELF|#!|PK\x03\x04)/;

/**
 * Brings each path from one node to the other, durably, and with two syncs however many there are.
 * It looks before it writes, so a run that was killed can call it again.
 */
export async function writePaths<Change extends PathChange>(
  changes: readonly Change[],
  writing: Writing<Change>,
): Promise<void> {
  if (changes.length === 0) return;
  const staging = new Staging(writing.files, writing.sequence);
  const writer = new PathWriter(writing, staging);
  writing.files.refresh();
  try {
    await writer.write(changes);
  } finally {
    staging.remove();
  }
  await writer.syncFolders(changes);
}

class PathWriter<Change extends PathChange> {
  readonly #writing: Writing<Change>;
  readonly #files: Files;
  readonly #staging: Staging;
  readonly #seen = new Map<Change, Node>();
  /** The folders that the changes are in. */
  readonly #above = new Set<string>();

  constructor(writing: Writing<Change>, staging: Staging) {
    this.#staging = staging;
    this.#writing = writing;
    this.#files = writing.files;
  }

  async write(changes: readonly Change[]): Promise<void> {
    const byDepth = changes.toSorted((a, b) => (a.path < b.path ? -1 : 1));
    for (const parent of new Set(changes.map(({ path }) => parentOf(path)))) {
      for (const folder of [parent, ...ancestorsOf(parent)]) this.#above.add(folder);
    }
    // A link or a file that gives way to a folder must do so before anything under it can be looked at.
    const givesWay = ({ path, from, to }: Change): boolean =>
      to.type === "absent" && from.type !== "directory" && this.#above.has(path);
    this.#each(
      byDepth.filter(givesWay),
      (change) => this.#look(change.path).type !== "directory" && this.#isDue(change) && this.#remove(change),
    );
    this.#each(
      byDepth.filter(({ to }) => to.type === "directory"),
      (change) => this.#isDue(change) && this.#makeFolder(change),
    );
    const others = byDepth.filter((change) => change.to.type !== "directory" && !givesWay(change));
    this.#each(others, (change) => this.#isDue(change) && this.#stage(change));
    const due = others.filter((change) => this.#seen.has(change));
    await this.#finishStaged(due);
    await this.#putInPlace(others, due);
  }

  /** Each staged file gets the attributes of the one that it replaces, and is made durable. */
  async #finishStaged(due: readonly Change[]): Promise<void> {
    const staged = due.filter((change) => change.to.type === "file" && !this.#onlyAccess(change));
    for (const [folder, replaced] of groupBy(
      staged.filter((change) => this.#seen.get(change)?.type === "file"),
      ({ path }) => parentOf(path),
    )) {
      await this.#all(replaced, (wanted) => this.#copyAttributes(wanted, folder));
      this.#each(replaced, (change) =>
        this.#files.setAccess(this.#staging.pathFor(change.path), this.#accessOf(change)),
      );
    }
    const stagedPaths = (some: readonly Change[]): string[] =>
      some.map(({ path }) => this.#staging.pathFor(path));
    await this.#all(staged, (wanted) => this.#files.sync(stagedPaths(wanted)));
  }

  async #copyAttributes(changes: readonly Change[], folder: string): Promise<void> {
    try {
      await this.#files.copyAttributes(
        changes.map(({ path }) => path),
        this.#staging.folderFor(folder),
      );
    } catch (error) {
      // One that someone has just deleted must not fail the others.
      for (const change of changes) if (!this.#isStillDue(change)) this.#seen.delete(change);
      const rest = changes.filter((change) => this.#seen.has(change));
      if (rest.length === changes.length) throw error;
      if (rest.length > 0) await this.#copyAttributes(rest, folder);
    }
  }

  async #putInPlace(changes: readonly Change[], due: readonly Change[]): Promise<void> {
    const mountPoints: Change[] = [];
    // What goes is removed last, deepest first, unless a file or a link is waiting for its folder's place.
    const clearing = due.filter(
      (change) => change.to.type !== "absent" && this.#seen.get(change)?.type === "directory",
    );
    const removals = due.filter(({ to }) => to.type === "absent").toReversed();
    const arrivals = this.#putNewFolders(changes).filter(
      (change) => this.#seen.has(change) && change.to.type !== "absent" && !clearing.includes(change),
    );
    this.#each(arrivals, (change) => this.#isStillDue(change) && this.#put(change, mountPoints));
    for (const change of mountPoints) await this.#all([change], () => this.#overwrite(change));
    this.#staging.remove((folder) => !clearing.some(({ path }) => parentOf(path) === folder));
    this.#each(removals, (change) => this.#isStillDue(change) && this.#remove(change));
    this.#each(clearing, (change) => this.#isStillDue(change) && this.#put(change, []));
  }

  /** Also for what was found done, since the run that did it may not have synced it. */
  async syncFolders(changes: readonly Change[]): Promise<void> {
    const parents = new Set(changes.map(({ path }) => parentOf(path)));
    const folders = new Set([...parents].flatMap((folder) => [folder, ...ancestorsOf(folder), "/"]));
    const themselves = changes.filter(
      ({ from, to }) => to.type === "directory" || (to.type === "file" && sameSubstance(from, to)),
    );
    const isThere = (path: string): boolean =>
      ["directory", "file"].includes(this.#files.stat(path)?.type ?? "");
    const paths = new Set([...folders, ...themselves.map(({ path }) => path)]);
    await this.#all(changes, () => this.#files.sync([...paths].filter(isThere)), changes);
  }

  #isDue(change: Change): boolean {
    const { path, from, to } = change;
    const there = this.#staging.newFolderAbove(path) ? ABSENT : this.#look(path);
    const isTorn = there.type === "file" && this.#writing.isTorn(path);
    if (satisfies(there, to) && !isTorn) return false;
    if (this.#isBehindLink(path)) {
      this.#writing.changedByOthers(change, there);
      return false;
    }
    const swapsFolder =
      from.type !== to.type &&
      (from.type === "directory" || to.type === "directory" || this.#above.has(path));
    // A folder is made, and a mode is set, in more than one call.
    const isHalfDone =
      (swapsFolder && (there.type === "absent" || there.type === "directory")) ||
      (sameSubstance(from, to) && sameSubstance(there, to));
    if (satisfies(there, from) || isHalfDone || isTorn) this.#seen.set(change, there);
    else this.#writing.changedByOthers(change, there);
    return this.#seen.has(change);
  }

  /** The plan resolved every link, so one on the way now leads to something that is not ours. */
  #isBehindLink(path: string): boolean {
    return this.#files.place(path) !== path;
  }

  #look(path: string): Node {
    return this.#isBehindLink(path) ? ABSENT : readNode(this.#files, path);
  }

  /** The window for another writer is then one call wide. */
  #isStillDue(change: Change): boolean {
    const seen = this.#seen.get(change);
    const there = this.#look(change.path);
    if (seen && satisfies(there, seen)) return true;
    if (!satisfies(there, change.to)) this.#writing.changedByOthers(change, there);
    return false;
  }

  #makeFolder(change: Change): void {
    const { path } = change;
    const type = this.#seen.get(change)?.type;
    if (type === "directory") return this.#files.setAccess(path, this.#accessOf(change));
    if (type !== "absent") this.#files.remove(path);
    makeFolders(this.#files, parentOf(path), this.#accessOf(change).uid);
    this.#files.makeFolder(path, this.#accessOf(change));
  }

  #stage(change: Change): void {
    const { to } = change;
    if (to.type === "link") this.#files.makeLink(this.#staging.pathFor(change.path), to.target);
    if (to.type === "file" && !this.#onlyAccess(change))
      this.#files.create(this.#staging.pathFor(change.path, to.uid), to.bytes, this.#accessOf(change));
  }

  /** Gives the changes that are left, to be put one by one. */
  #putNewFolders(changes: readonly Change[]): Change[] {
    const isReady = (change: Change): boolean =>
      change.to.type === "absent" || (this.#seen.has(change) && this.#writing.isWanted(change));
    return [...groupBy(changes, ({ path }) => this.#staging.newFolderAbove(path))].flatMap(
      ([folder, own]) => {
        try {
          if (!folder || !own.every(isReady) || this.#isBehindLink(folder) || this.#files.stat(folder))
            return own;
          this.#files.rename(this.#staging.folderFor(folder), folder);
          return [];
        } catch {
          // Each then meets the trouble itself, and fails no module but its own.
          return own;
        }
      },
    );
  }

  #put(change: Change, mountPoints: Change[]): void {
    if (this.#onlyAccess(change)) return this.#files.setAccess(change.path, this.#accessOf(change));
    if (this.#seen.get(change)?.type === "directory") removeEmptyTree(this.#files, change.path);
    if (this.#staging.newFolderAbove(change.path))
      makeFolders(this.#files, parentOf(change.path), this.#accessOf(change).uid);
    if (this.#keepsInode(change)) return void mountPoints.push(change);
    try {
      this.#files.rename(this.#staging.pathFor(change.path), change.path);
    } catch (error) {
      if (errorCode(error) !== "EBUSY" || change.to.type !== "file") throw error;
      mountPoints.push(change);
    }
  }

  #keepsInode(change: Change): boolean {
    const seen = this.#seen.get(change);
    if (seen?.type !== "file" || change.to.type !== "file" || PROGRAM.test(seen.bytes)) return false;
    return this.#writing.isMounted(change.path);
  }

  async #overwrite(change: Change): Promise<void> {
    const { path } = change;
    const { bytes, mode } = change.to as FileNode;
    const seen = this.#seen.get(change) as FileNode;
    await this.#writing.inPlace(path, seen.bytes, bytes, async () => {
      // To record it took a sync, which is long enough for someone else to write.
      if (!this.#isStillDue(change)) return;
      // No more people may read the new bytes, at any moment, than are meant to.
      this.#files.setAccess(path, { ...this.#accessOf(change), mode: mode & seen.mode });
      this.#files.overwrite(path, bytes);
      this.#files.setAccess(path, this.#accessOf(change));
      await this.#files.sync([path]);
    });
  }

  #remove(change: Change): void {
    if (this.#seen.get(change)?.type !== "directory") return this.#files.remove(change.path);
    try {
      removeEmptyTree(this.#files, change.path);
    } catch (error) {
      // Whatever was put in it meanwhile is not ours to delete.
      if (errorCode(error) !== "ENOTEMPTY") throw error;
    }
  }

  #onlyAccess(change: Change): boolean {
    const seen = this.#seen.get(change);
    return (
      change.to.type === "file" &&
      seen !== undefined &&
      sameSubstance(seen, change.to) &&
      !this.#writing.isTorn(change.path)
    );
  }

  /** An owner or a group that is not declared stays as it is. */
  #accessOf(change: Change): Access {
    const { mode, uid, gid } = change.to as Access;
    const seen = this.#seen.get(change);
    const kept = seen?.type === change.to.type && "mode" in seen ? seen : undefined;
    return { mode, uid: uid ?? kept?.uid, gid: gid ?? kept?.gid };
  }

  #each(changes: readonly Change[], work: (change: Change) => unknown): void {
    for (const change of changes) {
      try {
        if (this.#writing.isWanted(change)) work(change);
      } catch (error) {
        this.#seen.delete(change);
        this.#writing.failed(change, error);
      }
    }
  }

  async #all(
    changes: readonly Change[],
    work: (wanted: readonly Change[]) => Promise<void>,
    wanted: readonly Change[] = changes.filter(
      (change) => this.#seen.has(change) && this.#writing.isWanted(change),
    ),
  ): Promise<void> {
    try {
      if (wanted.length > 0) await work(wanted);
    } catch (error) {
      for (const change of wanted) {
        this.#seen.delete(change);
        this.#writing.failed(change, error);
      }
    }
  }
}
