// Puts the waiting side at the path in one step, in either direction.
//
// What others have put in the outgoing tree must not be missing for a moment either, and a folder that a program
// has open must stay the same folder. So the incoming tree first gets a link for each such thing, which leads to
// where the outgoing tree will be. After the swap, each link is swapped for the thing itself.
import { posix } from "node:path";
import type { ArtifactOperation, Side } from "#model/artifact.ts";
import { lastEvent } from "#model/intent.ts";
import { SET_GROUP_ID } from "#model/node.ts";
import { abandonedPath, ancestorsOf, parentOf } from "#model/paths.ts";
import { removeTree, syncFolders } from "../../../store/private-files.ts";
import type { Pass } from "../../driver/pass.ts";
import { Stale, type Run } from "../../driver/run.ts";
import { makeFolders } from "../../path/driver/new-folders.ts";
import { carriedOver, type TreeView } from "../survey.ts";
import { digestsOf, viewOf } from "./digests.ts";
import { shelve } from "./disk.ts";
import { exchange, type Pair } from "./exchange.ts";
import { compareSide, extrasOf, isPlaceholder, isStaged, isSwapped, sparePath, waitingPath } from "./slot.ts";

/** `operation` is as it was planned, also for an undo. */
export async function swap({ run, undoing }: Pass, operation: ArtifactOperation): Promise<void> {
  const { files } = run.host;
  if (!isStaged(run, operation)) return;
  if (isSwapped(run, operation) === undoing) {
    if (undoing) {
      await settle(run, operation);
      await run.record({ event: "unswapping", path: operation.path });
    }
    await prepare(run, operation, { undoing });
    await swapTops(run, operation, { undoing });
  }
  await syncFolders(files, [operation.slot, parentOf(operation.path)]);
  await settle(run, operation);
}

/** The side that is not at the path now. */
export function waitingSide(run: Run, operation: ArtifactOperation): Side {
  return isSwapped(run, operation) ? operation.before : operation.after;
}

function typesIn(tree: TreeView, operation: ArtifactOperation): Parameters<typeof carriedOver>[3] {
  return (path) => (isPlaceholder(tree, path, operation) ? undefined : tree.stat(path)?.type);
}

async function prepare(
  run: Run,
  operation: ArtifactOperation,
  { undoing }: { undoing: boolean },
): Promise<void> {
  const { host } = run;
  const { files } = host;
  const { path, slot, sharing, before, after } = operation;
  const waiting = waitingPath(operation);
  const [live, next] = [viewOf(host, path), viewOf(host, path, waiting)];
  const { drift, carried } = compareSide(run, operation, undoing ? after : before, path);
  const isFolder = next.stat("")?.type === "directory";
  const { moves, clashes } = carriedOver(live, isFolder ? carried : [], sharing, typesIn(next, operation));
  const surprises = [
    ...drift.filter(([, how]) => how !== "removed").map(([name]) => name),
    ...(after.type === "original" ? [] : clashes),
  ];
  // Anything that is forced over is saved, so more of it does no harm.
  const isOvertaken = operation.drift === undefined && !operation.hasHoles && surprises.length > 0;
  if (!undoing && (isOvertaken || files.place(path) !== path))
    throw new Stale(`someone changed ${path} since the plan`);
  if (!isFolder) return;

  const earlier = lastEvent(run.events, "carrying", (event) => event.path === path)?.carried ?? [];
  for (const name of earlier) if (isPlaceholder(next, name, operation)) files.remove(waiting + name);
  if (moves.length + earlier.length > 0) await run.record({ event: "carrying", path, carried: moves });
  for (const name of moves) {
    if (next.stat(name))
      await makeWay(run, operation, name, { isOurs: !undoing && after.type === "version" });
    makeFoldersLike(run, path, waiting, name);
    files.makeLink(waiting + name, posix.relative(parentOf(path + name), waiting + name));
  }
  const shared = sharing.accessClaimed.filter(
    (name) => !moves.includes(name) && live.stat(name)?.type === next.stat(name)?.type,
  );
  for (const name of shared) {
    const stat = live.stat(name);
    if (stat?.type === "directory" || stat?.type === "file") files.setAccess(waiting + name, stat);
  }
  // Those links lead through the slot.
  if (moves.length > 0)
    files.setAccess(slot, { mode: 0o711 | ((files.stat(slot)?.mode ?? 0) & SET_GROUP_ID) });
  await syncFolders(
    files,
    [...moves, ...shared].map((name) => parentOf(waiting + name)),
  );
}

/** What is kept takes the place of the incoming tree's own copy. */
async function makeWay(
  run: Run,
  operation: ArtifactOperation,
  name: string,
  { isOurs }: { isOurs: boolean },
): Promise<void> {
  const place = waitingPath(operation) + name;
  if (isOurs) return removeTree(run.host.files, place);
  const copy = abandonedPath(run.intent.sequence, operation.path + name);
  await shelve(run.host, place, copy);
  run.warnings.push({
    message: `${operation.path}${name} stays as it is; the one that was there before is in ${copy}`,
  });
}

/** Makes the folders above the name in one tree as they are in the other. */
function makeFoldersLike({ host: { files } }: Run, model: string, top: string, name: string): void {
  for (const folder of ["", ...[...ancestorsOf(name)].toReversed()])
    if (files.stat(top + folder) === undefined)
      files.makeFolder(top + folder, files.stat(model + folder) ?? { mode: 0o755 });
}

async function swapTops(
  { host }: Run,
  operation: ArtifactOperation,
  { undoing }: { undoing: boolean },
): Promise<void> {
  const { files } = host;
  const { path, after } = operation;
  const waiting = waitingPath(operation);
  const [outgoing, incoming] = [files.stat(path), files.stat(waiting)];
  if (incoming === undefined) return outgoing && files.rename(path, waiting);
  if (outgoing === undefined) {
    makeFolders(files, parentOf(path), incoming.uid);
    files.rename(waiting, path);
  } else if (outgoing.type === "directory" || incoming.type === "directory")
    await exchange(host, [[path, waiting]], path);
  else {
    files.hardLink(path, sparePath(operation));
    await syncFolders(files, [operation.slot]);
    files.rename(waiting, path);
    files.rename(sparePath(operation), waiting);
  }
  // A rename gives a file a new change time, and a large one should not be read again for that.
  const now = files.stat(path);
  const isUntouched =
    now !== undefined && now.inode === incoming.inode && now.modifiedMs === incoming.modifiedMs;
  if (!undoing && isUntouched && after.type === "version" && after.content.type === "file")
    digestsOf(host, path).note(now, after.content.digest);
}

/** Moves what others had in the waiting tree to the one at the path, also what they have put there since the swap. */
export async function settle(run: Run, operation: ArtifactOperation): Promise<void> {
  const { host } = run;
  const { files } = host;
  const { path, sharing } = operation;
  const waiting = waitingPath(operation);
  const [live, former] = [viewOf(host, path), viewOf(host, path, waiting)];
  const planted = lastEvent(run.events, "carrying", (event) => event.path === path)?.carried ?? [];
  const pairs: Pair[] = [];
  for (const name of planted.filter((each) => isPlaceholder(live, each, operation))) {
    const type = former.stat(name)?.type;
    if (type === undefined) files.remove(path + name);
    else if (type === "directory") pairs.push([path + name, waiting + name]);
    else files.rename(waiting + name, path + name);
  }
  await exchange(host, pairs, path);
  for (const name of planted) if (isPlaceholder(former, name, operation)) files.remove(waiting + name);

  const hasLeft =
    former.stat("")?.type === "directory" && (isSwapped(run, operation) || hasBeenLive(run, operation));
  const canTake = (live.stat("")?.type ?? "directory") === "directory";
  const extras = hasLeft && canTake ? extrasOf(run, operation, waitingSide(run, operation), waiting) : [];
  const late = carriedOver(former, extras, sharing, typesIn(live, operation)).moves.filter(
    (name) => former.stat(name) && !live.stat(name),
  );
  for (const name of late) {
    makeFoldersLike(run, waiting, path, name);
    files.rename(waiting + name, path + name);
  }
  await syncFolders(
    files,
    [...planted, ...late].flatMap((name) => [path, waiting].map((top) => parentOf(top + name))),
  );
}

/** Whether the incoming side may have been at the path. One that never was holds nothing of anybody else's. */
export function hasBeenLive({ events }: Run, { path }: ArtifactOperation): boolean {
  return lastEvent(events, "unswapping", (event) => event.path === path) !== undefined;
}
