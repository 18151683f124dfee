import type { Files } from "../host/files.ts";
import { errorCode } from "#os/errors.ts";
import type { Bytes, Contents } from "#model/bytes.ts";
import { ancestorsOf, childOf, isWithin, parentOf, STATE_FOLDER } from "#model/paths.ts";

const SCRATCH = `${STATE_FOLDER}/tmp`;

/** About the longest string that V8 can hold. */
const MAX_STORED_BYTES = 500 * 1024 * 1024;

/** The state folder could not be read or written. Whatever was under way stops, and stays to be finished. */
export class StoreError extends Error {}

export function readPrivate(files: Files, path: string): Bytes | undefined {
  try {
    return files.stat(path) && files.read(path, MAX_STORED_BYTES);
  } catch (error) {
    // A run that holds the lock may remove a file while we, who only read, look at it.
    if (errorCode(error) === "ENOENT") return undefined;
    throw unusable(files, error, path);
  }
}

/** Replaces each file whole and durably, making the folders that it needs. */
export async function writePrivate(files: Files, contents: ReadonlyMap<string, Contents>): Promise<void> {
  if (contents.size === 0) return;
  const moves = [...contents].map(([path, bytes], index) => ({
    path,
    bytes,
    scratch: `${SCRATCH}/${index}`,
  }));
  const parents = new Set(moves.map(({ path }) => parentOf(path)));
  try {
    for (const folder of [SCRATCH, ...parents]) makePrivateFolder(files, folder);
    for (const { scratch, bytes } of moves) files.create(scratch, bytes, { mode: 0o600 });
    await files.sync(moves.map(({ scratch }) => scratch));
    for (const { scratch, path } of moves) files.rename(scratch, path);
    await syncFolders(files, parents);
  } catch (error) {
    sweepScratch(files);
    throw unusable(files, error);
  }
}

/** Also syncs their parents, since a run that was killed may have made a folder without syncing it. */
export async function syncFolders(files: Files, folders: Iterable<string>): Promise<void> {
  const all = new Set([...folders].flatMap((folder) => [folder, ...ancestorsOf(folder), "/"]));
  await files.sync([...all].map((folder) => files.follow(folder)).filter((folder) => files.stat(folder)));
}

export function makePrivateFolder(files: Files, path: string): void {
  if (files.stat(files.follow(path))) return;
  makePrivateFolder(files, parentOf(path));
  try {
    files.makeFolder(files.follow(path), { mode: isWithin(path, STATE_FOLDER) ? 0o700 : 0o755 });
  } catch (error) {
    // Two first runs can race to make the folder that the lock lives in.
    if (errorCode(error) !== "EEXIST") throw error;
  }
}

export function listPrivate(files: Files, folder: string): string[] {
  return files.stat(files.follow(folder)) ? files.list(folder) : [];
}

export function removeTree(files: Files, path: string): void {
  const stat = files.stat(path);
  if (stat?.type === "directory") for (const name of files.list(path)) removeTree(files, childOf(path, name));
  if (stat) files.remove(path);
}

export function sweepScratch(files: Files): void {
  for (const name of listPrivate(files, SCRATCH)) files.remove(childOf(SCRATCH, name));
}

export function unusable(files: Files, error: unknown, path?: string): unknown {
  const code = errorCode(error);
  if (code === undefined) return error;
  const advice: Record<string, string> = {
    EACCES: "permission denied; run as root, or manage a folder of your own with --root",
    ENOSPC: "the disk is full; free some space and run again",
    ENOENT: "it is gone, or is a link to a folder that is not there; mount or make that folder",
    EROFS: "the file system is read-only",
  };
  const misfit = /^(ESPIPE|ENXIO|EISDIR|ENOTDIR|ELOOP|EFBIG|EINVAL)$/.test(code)
    ? `${path ?? "something in it"} is not the file or folder that Lightfoot made (${code}); put that back`
    : code;
  return new StoreError(
    `cannot use the state folder ${files.root}${STATE_FOLDER}: ${advice[code] ?? misfit}`,
  );
}
