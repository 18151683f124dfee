// Reading and moving things that are too large to hold in memory.
import { createHash } from "node:crypto";
import fs from "node:fs";
import { inUnits, type Listing, type TreeEntry } from "#model/artifact.ts";
import { Failure } from "#model/diagnostic.ts";
import { DAY_MS } from "#model/duration.ts";
import { childOf, nameOf, parentOf } from "#model/paths.ts";
import { errorCode } from "#os/errors.ts";
import type { Lender } from "#os/safe-paths.ts";
import type { Files } from "../../../host/files.ts";
import type { Host } from "../../../host/host.ts";
import { makePrivateFolder, removeTree, syncFolders } from "../../../store/private-files.ts";
import { GIT_FOLDER } from "../survey.ts";

/** The state folder and the journal must still be writable afterwards. */
const SPARE_BYTES = 1024 * 1024;

/** Undefined for anything but a regular file. */
export function hashFile(files: Files, path: string): string | undefined {
  const descriptor = files.open(path, fs.constants.O_RDONLY);
  try {
    const stats = fs.fstatSync(descriptor);
    if (!stats.isFile()) return undefined;
    const [hash, buffer] = [createHash("sha256"), Buffer.allocUnsafe(Math.min(stats.size + 1, 256 * 1024))];
    for (let length; (length = fs.readSync(descriptor, buffer)) > 0;) hash.update(buffer.subarray(0, length));
    return hash.digest("hex");
  } finally {
    fs.closeSync(descriptor);
  }
}

/** For a path in the state folder, where no other user can redirect it. */
export function outsidePath(files: Files, path: string): string {
  return files.root + files.place(path);
}

/** The path and all that is under it, each folder before what it holds. */
export function* walk(files: Files, path: string): Generator<string> {
  yield path;
  if (files.stat(path)?.type === "directory")
    for (const name of files.list(path)) yield* walk(files, childOf(path, name));
}

/** The modes are the usual ones, whatever the umask was. A clone's own repository is left out. */
export function listingOfFolder(files: Files, folder: string): Listing {
  const listing = new Map<string, TreeEntry>();
  const tops = files.list(folder).filter((name) => `/${name}` !== GIT_FOLDER);
  for (const place of tops.flatMap((name) => [...walk(files, childOf(folder, name))])) {
    const path = place.slice(folder.length);
    const { type, mode = 0, size = 0, target = "" } = files.stat(place) ?? {};
    const digest = type === "file" ? hashFile(files, place) : undefined;
    if (digest) listing.set(path, { type: "file", mode: mode & 0o100 ? 0o755 : 0o644, size, digest });
    if (type === "directory") listing.set(path, { type, mode: 0o755 });
    if (type === "link") listing.set(path, { type, target });
  }
  return listing;
}

export async function syncTree(files: Files, path: string): Promise<void> {
  const isSynced = (each: string): boolean => ["file", "directory"].includes(files.stat(each)?.type ?? "");
  await files.sync([...walk(files, path)].filter(isSynced));
  await syncFolders(files, [parentOf(path)]);
}

/** A disk that fills up harms everything else on it, even if we then clean up. */
export function requireSpace(folder: string, bytes: number, shown: string): void {
  const { bavail, bsize, blocks } = fs.statfsSync(folder);
  if (blocks === 0 || bavail * bsize >= bytes + SPARE_BYTES) return;
  const sizes = `${inUnits(bytes)} are needed, and ${inUnits(bavail * bsize)} are free`;
  throw new Failure("WriteFailed", `cannot write ${shown}: the disk is full (${sizes})`);
}

/** A name under which plain calls are safe. The owner of the folder above could have put their own in its place. */
export function privateName(lender: Lender, folder: string): string {
  const { at, isShared } = lender.folder(folder);
  if (isShared) throw new Failure("UnsafeLink", `someone has replaced ${folder}`);
  return at;
}

/** With owners, times and extended attributes. The copy is durable. */
export async function copyTree({ files, commands }: Host, from: string, to: string): Promise<void> {
  const result = await files.lend((lender) => {
    const source = childOf(lender.folder(parentOf(from)).at, nameOf(from));
    const target = childOf(privateName(lender, parentOf(to)), nameOf(to));
    return commands.run(["cp", "-a", "-T", "--", source, target], DAY_MS);
  });
  files.refresh();
  if (!result.ok)
    throw new Failure("WriteFailed", `cannot copy ${from} to ${to}: cp ${result.ending}; is the disk full?`);
  await syncTree(files, to);
}

/** Moves it into the state folder, which may be on another file system. A kill leaves it whole in one place or both. */
export async function shelve(
  host: Host,
  from: string,
  to: string,
  { keepsSource = false } = {},
): Promise<void> {
  const { files } = host;
  makePrivateFolder(files, parentOf(to));
  if (files.stat(to) === undefined && (keepsSource || !isRenamed(files, from, to))) {
    const partial = childOf(parentOf(to), ".lightfoot-partial");
    removeTree(files, partial);
    await copyTree(host, from, partial);
    files.rename(partial, to);
  }
  await syncFolders(files, [parentOf(to)]);
  if (!keepsSource) removeTree(files, from);
}

function isRenamed(files: Files, from: string, to: string): boolean {
  try {
    files.rename(from, to);
    return true;
  } catch (error) {
    if (errorCode(error) !== "EXDEV") throw error;
    return false;
  }
}
