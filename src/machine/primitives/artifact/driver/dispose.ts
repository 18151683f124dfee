// Empties a slot. Only what a listing vouches for is deleted: the rest is someone's, and is kept.
import type { ArtifactOperation } from "#model/artifact.ts";
import { abandonedPath, parentOf, savedPath } from "#model/paths.ts";
import type { Step } from "#model/step.ts";
import { listed } from "#model/wording.ts";
import { shelfPath } from "../../../store/content.ts";
import { removeTree, syncFolders } from "../../../store/private-files.ts";
import type { Run } from "../../driver/run.ts";
import { ACCESS_DRIFT } from "../compare.ts";
import { repositoryDrift } from "../repository.ts";
import { GIT_FOLDER, isWritten } from "../survey.ts";
import { viewOf } from "./digests.ts";
import { shelve, walk } from "./disk.ts";
import { compareSide, isSwapped, listingOf, waitingPath } from "./slot.ts";
import { hasBeenLive, settle, waitingSide } from "./swap.ts";

export async function dispose(
  run: Run,
  operation: ArtifactOperation,
  { override, hasFailed }: Pick<Step, "override"> & { hasFailed: boolean },
): Promise<void> {
  const { host } = run;
  const { files } = host;
  const { path, slot, shelves, after } = operation;
  const waiting = waitingPath(operation);
  const wasReplaced = isSwapped(run, operation);
  if (files.stat(slot) === undefined) return;
  const isDone = run.events.some((event) => event.event === "emptied" && event.path === path);
  if (!isDone && (wasReplaced || hasBeenLive(run, operation)) && files.stat(waiting)) {
    const original = wasReplaced && shelves !== undefined ? shelfPath("originals", shelves) : undefined;
    if (original === undefined || files.stat(original) === undefined) {
      await settle(run, operation);
      const isForced = wasReplaced && (override === "force" || override === "revert");
      const shelf = (isForced ? savedPath : abandonedPath)(run.intent.sequence, path);
      const names = original !== undefined && !isForced ? [] : othersIn(run, operation);
      for (const name of names)
        await shelve(host, waiting + name, shelf + name, { keepsSource: original !== undefined });
      if (names.length > 0 && !isForced)
        run.warnings.push({
          message: `${listed(names.map((name) => path + name))} could not stay, and is kept in ${shelf}`,
        });
    }
    if (original !== undefined) await shelve(host, waiting, original);
    // A tree that is half deleted would look changed.
    await run.record({ event: "emptied", path });
  }
  if (!hasFailed && after.type === "original") removeTree(files, shelfPath("originals", after.name));
  removeTree(files, slot);
  await syncFolders(files, [parentOf(slot)]);
}

/** What in the waiting side no listing vouches for. The empty path is the whole of it. */
function othersIn(run: Run, operation: ArtifactOperation): string[] {
  const { files } = run.host;
  const waiting = waitingPath(operation);
  const side = waitingSide(run, operation);
  const tree = viewOf(run.host, operation.path, waiting);
  const listing = listingOf(run, side);
  // A name that is not UTF-8 cannot be moved on its own.
  if (listing === undefined || [...walk(files, waiting)].some((each) => files.stat(each) === undefined))
    return [""];
  if (side.type === "original" && tree.stat("")?.type !== "directory") return [];
  const { drift, carried } = compareSide(run, operation, side, waiting);
  const changed = drift.filter(([, how]) => how !== "removed" && how !== ACCESS_DRIFT).map(([name]) => name);
  // What a command wrote gives way to the new version's own, and the command can write it again.
  const left = carried.filter(
    (name) => !isWritten(operation.sharing, name) || !files.stat(operation.path + name),
  );
  const isCheckout = side.type === "version" && side.content.type === "checkout";
  const hasLocalWork =
    isCheckout &&
    (changed.length > 0 ||
      tree.list(`${GIT_FOLDER}/hooks`).length > 0 ||
      repositoryDrift(tree, side.content, {}) !== undefined);
  const holdsAnything = (name: string): boolean =>
    [...walk(files, waiting + name)].some((each) => (files.stat(each)?.type ?? "directory") !== "directory");
  return [...new Set([...changed, ...left, ...(hasLocalWork ? [GIT_FOLDER] : [])])].filter(holdsAnything);
}
