import { readNode } from "../primitives/path/driver/disk.ts";
import { errorCode } from "../../os/errors.ts";
import { lastEvent, nameOfGroup, type Group } from "../../model/intent.ts";
import { satisfies } from "../../model/node.ts";
import { abandonedPath } from "../../model/state-folder.ts";
import { pathId, type PartOperation } from "../../model/step.ts";
import { StoreError, writePrivate } from "../store/private-files.ts";
import type { Run } from "./run.ts";
import { sharedFilesOf, SharedFileWrite } from "./shared-file.ts";
import { changesOf, tornPaths, write } from "./writes.ts";

/** Gives the steps that stay taken, since the write could not be taken back. */
export async function undoWrites(
  run: Run,
  stage: number,
  group: Group,
  troubles: string[],
): Promise<string[]> {
  const kept: string[] = [];
  const changedByOthers = new Set<string>();
  for (const file of sharedFilesOf(run, stage, [group])) {
    kept.push(...(await undoEdits(run, file, group, troubles)));
  }
  const changes = changesOf(group).map(({ path, from, to }) => ({ path, from: to, to: from }));
  await write(run, changes, {
    isWanted: () => true,
    failed({ path }, error) {
      postponeIfFull(error, path);
      troubles.push(run.describe(group, error, path));
      if (isWrittenNow(run, group, path)) kept.push(pathId(path));
    },
    changedByOthers: ({ path }) => void changedByOthers.add(path),
  });
  if (hadWritten(run, stage, group)) kept.push(...[...changedByOthers].map(pathId));
  else await saveDoubtful(run, group, changedByOthers);
  return kept;
}

async function undoEdits(
  run: Run,
  file: SharedFileWrite,
  group: Group,
  troubles: string[],
): Promise<string[]> {
  const stepsWhere = (isKept: (operation: PartOperation) => boolean): string[] =>
    group.steps.flatMap(({ id, operation }) => (operation?.type === "part" && isKept(operation) ? id : []));
  try {
    const theirs = new Set(await file.undo(group));
    return stepsWhere((operation) => theirs.has(operation));
  } catch (error) {
    postponeIfFull(error, file.path);
    troubles.push(run.describe(group, error, file.path));
    return file.holdsEditsOf(group) ? stepsWhere(({ path }) => path === file.path) : [];
  }
}

/** Space can be freed, so the intent stays open and the next run finishes the undo. */
function postponeIfFull(error: unknown, path: string): void {
  if (error instanceof StoreError) throw error;
  if (errorCode(error) === "ENOSPC")
    throw new StoreError(
      `cannot take back the change to ${path}: the disk is full; free some space and run again`,
    );
}

/** Whether any write of the group may have been made. */
export function holdsWrites(run: Run, stage: number, group: Group): boolean {
  const torn = tornPaths(run);
  return (
    hadWritten(run, stage, group) ||
    changesOf(group).some(
      ({ path, to }) => torn.has(path) || satisfies(readNode(run.host.files, path), to),
    ) ||
    sharedFilesOf(run, stage, [group]).some(({ path }) =>
      lastEvent(
        run.events,
        "editing",
        (event) => event.path === path && event.groups.includes(nameOfGroup(group)),
      ),
    )
  );
}

/** Whether the group failed only after all its writes. */
function hadWritten({ events }: Run, stage: number, group: Group): boolean {
  const failedAt = events.findIndex(
    (event) => event.event === "failed" && event.group === nameOfGroup(group),
  );
  return events
    .slice(0, failedAt)
    .some((event) => event.event === "written" && event.scope === String(stage));
}

function isWrittenNow(run: Run, group: Group, path: string): boolean {
  const change = changesOf(group).find((each) => each.path === path);
  return change !== undefined && satisfies(readNode(run.host.files, path), change.to);
}

/** We may have overwritten these before someone changed them, and the ledger will not know their originals. */
async function saveDoubtful(run: Run, { steps }: Group, paths: ReadonlySet<string>): Promise<void> {
  for (const { verdict, operation } of steps) {
    if (
      verdict !== "found" ||
      operation?.type !== "path" ||
      operation.before.type !== "file" ||
      !paths.has(operation.path)
    )
      continue;
    const copy = abandonedPath(run.intent.sequence, operation.path);
    await writePrivate(run.host.files, new Map([[copy, operation.before.bytes]]));
    run.warnings.push({
      message: `someone changed ${operation.path} while it was being taken; what it held before is in ${copy}`,
    });
  }
}
