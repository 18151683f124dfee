import { writePaths, type PathChange, type Writing } from "../../drivers/path-writer.ts";
import type { Group } from "../../model/intent.ts";
import { operationsOf } from "../../model/step.ts";
import { Stale, type Run } from "./run.ts";

export interface GroupChange extends PathChange {
  group: Group;
}

type Verdicts<Change extends PathChange> = Pick<Writing<Change>, "isWanted" | "failed" | "changedByOthers">;

/** Writes for a run, which records each write in place so that a later run can mend it. */
export async function write<Change extends PathChange>(
  run: Run,
  changes: readonly Change[],
  verdicts: Verdicts<Change>,
): Promise<void> {
  const torn = tornPaths(run);
  await writePaths(changes, {
    ...verdicts,
    files: run.host.files,
    sequence: run.intent.sequence,
    isTorn: (path) => torn.has(path),
    async inPlace(path, overwrite) {
      await run.record({ event: "inPlace", path });
      await overwrite();
      await run.record({ event: "inPlaceDone", path });
      torn.delete(path);
      run.warnings.push({
        message: `${path} is a mount point, so it was written in place, which is not atomic`,
      });
    },
  });
}

/** The files whose write in place was cut short. */
export function tornPaths({ events }: Run): Set<string> {
  const torn = new Set<string>();
  for (const event of events) {
    if (event.event === "inPlace") torn.add(event.path);
    if (event.event === "inPlaceDone") torn.delete(event.path);
  }
  return torn;
}

export function changesOf(group: Group): GroupChange[] {
  return operationsOf(group.steps, "path").map(({ path, before, after }) => ({
    path,
    from: before,
    to: after,
    group,
  }));
}

/** Takes the groups' steps on whole paths. A group that meets trouble fails, and writes no more. */
export async function writeForward(run: Run, changes: readonly GroupChange[]): Promise<void> {
  await write(run, changes, {
    isWanted: ({ group }) => !run.hasFailed(group),
    failed: ({ group, path }, error) => run.fail(group, error, path),
    changedByOthers: ({ group, path }) =>
      run.fail(group, new Stale(`someone changed ${path} since the plan`)),
  });
}

/** Writes one path, and throws what goes wrong. False where someone else changed it first. */
export async function writeOne(run: Run, change: PathChange): Promise<boolean> {
  let isWritten = true;
  await write(run, [change], {
    isWanted: () => isWritten,
    failed(_, error) {
      throw error;
    },
    changedByOthers: () => void (isWritten = false),
  });
  return isWritten;
}
