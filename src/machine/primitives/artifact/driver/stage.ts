// Builds the incoming side in its slot, whole and durable, before anything stops.
import fs from "node:fs";
import { inUnits, type ArtifactOperation, type Listing, type Side, type Version } from "#model/artifact.ts";
import { Failure } from "#model/diagnostic.ts";
import { SET_GROUP_ID } from "#model/node.ts";
import { parentOf } from "#model/paths.ts";
import { sameValue } from "#model/value.ts";
import type { Files } from "../../../host/files.ts";
import { contentPath, readListing, shelfPath } from "../../../store/content.ts";
import { removeTree } from "../../../store/private-files.ts";
import { Stale, type Run } from "../../driver/run.ts";
import { GIT_FOLDER, NOTHING } from "../survey.ts";
import { digestsOf } from "./digests.ts";
import {
  copyTree,
  hashFile,
  listingOfFolder,
  outsidePath,
  privateName,
  requireSpace,
  syncTree,
  walk,
} from "./disk.ts";
import { exchange } from "./exchange.ts";
import { extrasOf, waitingPath } from "./slot.ts";
import { unpack } from "./unpack.ts";

const BLOCK_BYTES = 4096;

export async function stage(run: Run, operation: ArtifactOperation): Promise<void> {
  const { host } = run;
  const { files } = host;
  const { path, before, after, slot } = operation;
  const waiting = waitingPath(operation);
  files.refresh();
  removeTree(files, slot);
  files.makeFolder(slot, { mode: 0o700 | ((files.stat(parentOf(slot))?.mode ?? 0) & SET_GROUP_ID) });
  const there = files.stat(path);
  const staysAsFolder =
    after.type === "absent" &&
    there?.type === "directory" &&
    extrasOf(run, operation, before, path).length > 0;
  if (
    there &&
    (after.type !== "absent" || staysAsFolder) &&
    [there.type, operation.node.type].includes("directory")
  )
    await tryExchange(run, operation);
  if (after.type === "version") await stageVersion(run, operation, after);
  else if (after.type === "original") await copyTree(host, shelfPath("originals", after.name), waiting);
  else if (staysAsFolder) files.makeFolder(waiting, there);
  await syncTree(files, slot);
  await digestsOf(host, path).save();
  await run.record({ event: "staged", path, inode: files.stat(waiting)?.inode });
}

/** Finds out that the machine cannot swap folders while that still harms nothing. */
async function tryExchange({ host }: Run, { slot, path }: ArtifactOperation): Promise<void> {
  const pair = [`${slot}/a`, `${slot}/b`] as const;
  for (const folder of pair) host.files.makeFolder(folder, { mode: 0o700 });
  await exchange(host, [pair], path);
  for (const folder of pair) host.files.remove(folder);
}

async function stageVersion(run: Run, operation: ArtifactOperation, version: Side & Version): Promise<void> {
  const { host, listener } = run;
  const { files } = host;
  const { path, slot } = operation;
  const { content } = version;
  const cached = contentPath(content);
  const size = cached && files.stat(cached)?.size;
  const listing = content.type === "file" ? NOTHING : readListing(files, content);
  if (!cached || typeof size !== "number" || listing === undefined)
    throw new Stale(`what was fetched for ${path} is gone`);
  const waiting = waitingPath(operation);
  const entries = [...listing.values()];
  const total = entries.reduce((sum, entry) => sum + (entry.type === "file" ? entry.size : 0), 0);
  listener.progress(`${content.type === "archive" ? "Unpacking" : "Copying"} ${path}`);
  const isSound = await files.lend(async (lender) => {
    const folder = privateName(lender, slot);
    const [source, top] = [outsidePath(files, cached), folder + waiting.slice(slot.length)];
    requireSpace(folder, content.type === "file" ? size : total + entries.length * BLOCK_BYTES, path);
    if (content.type === "archive") {
      fs.mkdirSync(top);
      const onProgress = (bytes: number): void =>
        listener.measure?.(`${inUnits(bytes)} of ${inUnits(total)}`);
      const limits = { maxBytes: Infinity, maxEntries: Infinity };
      const unpacked = await unpack(source, { strip: content.strip, ...limits, into: top, onProgress }).catch(
        (error: unknown) =>
          error instanceof Failure && error.reason === "ArchiveRefused" ? undefined : Promise.reject(error),
      );
      if (!isSameListing(unpacked, listing)) return false;
      for (const [name, entry] of listing)
        if (entry.type === "link") fs.symlinkSync(entry.target, top + name);
    } else copyAll(files, cached, top);
    if (content.type === "checkout")
      fs.appendFileSync(`${top}${GIT_FOLDER}/config`, originSection(operation.from ?? ""));
    files.refresh();
    if (content.type === "file" && hashFile(files, waiting) !== content.digest) return false;
    if (content.type === "checkout" && !isSameListing(listingOfFolder(files, waiting), listing)) return false;
    for (const name of operation.sharing.claimed) if (listing.has(name)) removeTree(files, waiting + name);
    setAccess(run, operation, version, listing, top);
    return true;
  });
  files.refresh();
  if (isSound) return;
  removeTree(files, cached);
  throw new Stale(`the cached copy for ${path} was damaged`);
}

function isSameListing(a: Listing | undefined, b: Listing): boolean {
  return a?.size === b.size && [...a].every(([path, entry]) => sameValue(entry, b.get(path)));
}

function copyAll(files: Files, from: string, to: string): void {
  for (const place of walk(files, from)) {
    const { type, target = "" } = files.stat(place) ?? {};
    const copy = to + place.slice(from.length);
    if (type === "directory") fs.mkdirSync(copy);
    else if (type === "link") fs.symlinkSync(target, copy);
    else fs.copyFileSync(outsidePath(files, place), copy, fs.constants.COPYFILE_FICLONE);
  }
}

function originSection(url: string): string {
  const quoted = `"${url.replaceAll(/["\\]/g, "\\$&")}"`;
  return `[remote "origin"]\n\turl = ${quoted}\n\tfetch = +refs/heads/*:refs/remotes/origin/*\n`;
}

/** All files get one time, that of now. So `make` rebuilds what others made from the old ones, and none of their own. */
function setAccess(
  { host }: Run,
  operation: ArtifactOperation,
  version: Version,
  listing: Listing,
  top: string,
): void {
  const { files, clock } = host;
  const { uid = -1, gid = -1 } = version;
  const waiting = waitingPath(operation);
  const digests = digestsOf(host, operation.path);
  const now = clock.now() / 1000;
  for (const place of [...walk(files, waiting)].toReversed()) {
    const name = place.slice(waiting.length);
    const entry = listing.get(name);
    const stats = fs.lstatSync(top + name);
    if (uid !== -1 || gid !== -1) fs.lchownSync(top + name, uid, gid);
    if (stats.isSymbolicLink()) continue;
    const own = entry && "mode" in entry ? entry.mode : stats.isDirectory() ? 0o755 : 0o644;
    fs.chmodSync(
      top + name,
      name === "" ? version.mode : own | (stats.isDirectory() ? stats.mode & SET_GROUP_ID : 0),
    );
    fs.utimesSync(top + name, now, now);
    const stat = entry?.type === "file" && files.stat(place);
    if (stat) digests.note(stat, entry.digest);
  }
}
