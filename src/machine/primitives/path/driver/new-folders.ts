// Folders that are made only to hold something, and that suit the place where they are made.
import type { Files } from "../../../host/files.ts";
import type { Stat } from "#model/disk.ts";
import { errorCode } from "#os/errors.ts";
import { Failure } from "#model/diagnostic.ts";
import { SET_GROUP_ID, type Access } from "#model/node.ts";
import { childOf, nameOf, parentOf } from "#model/paths.ts";
import { removeTree } from "../../../store/private-files.ts";
import { localTable } from "../../setting/driver/accounts/files.ts";

/** Where a folder inside this one is made before it is given away. */
export function privateFolderIn(folder: string): string {
  return childOf(folder, ".lightfoot-folder");
}

/** Makes the folder and its missing parents. `owner` is the owner of what they are made for. */
export function makeFolders(files: Files, folder: string, owner?: number): void {
  const type = files.stat(folder)?.type;
  if (type === "directory") return;
  if (type !== undefined) throw new Failure("NotAFolder", `${folder} is not a folder`);
  makeFolders(files, parentOf(folder), owner);
  makeWhole(files, folder, accessIn(files, parentOf(folder), owner));
}

/**
 * To give a folder away takes a second call. That is made in a private folder, so that a kill leaves no folder
 * of root's in its place, and the user can swap nothing else in for it.
 */
function makeWhole(files: Files, folder: string, access: Access): void {
  if (access.uid === undefined) return files.makeFolder(folder, access);
  const made = stageFolder(files, folder, access);
  files.rename(made, folder);
  files.remove(parentOf(made));
}

export function stageFolder(files: Files, folder: string, access: Access): string {
  const hidden = privateFolderIn(parentOf(folder));
  const made = childOf(hidden, nameOf(folder));
  removeTree(files, hidden);
  files.makeFolder(hidden, { mode: 0o700 });
  makeFolder(files, made, access);
  return made;
}

/** Only root can give a folder away. Any other user keeps it. */
export function makeFolder(files: Files, folder: string, access: Access): void {
  try {
    files.makeFolder(folder, access);
  } catch (error) {
    if (errorCode(error) !== "EPERM" || files.stat(folder) === undefined) throw error;
    files.setAccess(folder, { mode: access.mode });
  }
}

/** What `mkdir` would give a new folder in `parent`, run by the user whose place that is. */
export function accessIn(files: Files, parent: string, owner: number | undefined): Access {
  const above = files.stat(parent);
  const inherited = (above?.mode ?? 0) & SET_GROUP_ID;
  const mode = 0o755 | inherited;
  const uid = above && makerIn(files, above, owner);
  if (!above || !uid) return { mode };
  return { mode, uid, gid: inherited ? above.gid : (groupsOf(files, uid)[0] ?? above.gid) };
}

/** The folder's owner, or in a folder of root's the given user, if that user may write there. */
function makerIn(files: Files, { uid, gid, mode }: Stat, owner: number | undefined): number | undefined {
  // Under --root, whoever owns the top folder stands for root.
  if (uid !== 0 && uid !== files.stat("/")?.uid) return uid;
  if (!owner || !(mode & 0o022)) return undefined;
  return mode & (groupsOf(files, owner).includes(gid) ? 0o020 : 0o002) ? owner : undefined;
}

/** The ids of the user's groups, the primary one first. None for a user that only a directory service knows. */
function groupsOf(files: Files, uid: number): number[] {
  const [name, , , primary] =
    [...localTable(files, "passwd").values()].find((line) => line[2] === String(uid)) ?? [];
  if (name === undefined) return [];
  const joined = [...localTable(files, "group").values()].filter((line) =>
    line[3]?.split(",").includes(name),
  );
  return [primary, ...joined.map((line) => line[2])].map(Number);
}
