import { readNode } from "../primitives/path/driver/disk.ts";
import type { PathChange, Writing } from "../primitives/path/driver/path-change.ts";
import { writePaths } from "../primitives/path/driver/path-writer.ts";
import type { Bytes } from "../../model/bytes.ts";
import type { Group } from "../../model/intent.ts";
import type { Node } from "../../model/node.ts";
import { once } from "../../model/once.ts";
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
  const mounted = once(() => run.host.system?.mountedPlaces());
  await writePaths(changes, {
    ...verdicts,
    files: run.host.files,
    sequence: run.intent.sequence,
    isTorn: (path) => torn.has(path),
    isMounted: (path) => mounted()?.(path) === true,
    async inPlace(path, from, to, overwrite) {
      await run.record({ event: "inPlace", path, from, to });
      await overwrite();
      await run.record({ event: "inPlaceDone", path });
      torn.delete(path);
      run.warnings.push({
        message: `${path} is a mount point here or in a container, so it was written in place, which is not atomic`,
      });
    },
  });
}

/** The files whose write in place was cut short, and that nobody has written since. */
export function tornPaths({ events, host }: Run): Set<string> {
  // Nothing is synced before a write is done, so every try since then may show through.
  const begun = new Map<string, Bytes[]>();
  for (const event of events) {
    if (event.event === "inPlace")
      begun.set(event.path, [...(begun.get(event.path) ?? []), event.from, event.to]);
    if (event.event === "inPlaceDone") begun.delete(event.path);
  }
  const torn = [...begun].filter(([path, versions]) => isMixOf(readNode(host.files, path), versions));
  return new Set(torn.map(([path]) => path));
}

/** A size can outlast a crash without its data, which then reads as zeros. */
function isMixOf(node: Node, versions: readonly Bytes[]): boolean {
  if (node.type !== "file" || versions.every(({ length }) => node.bytes.length < length)) return false;
  for (let at = 0; at < node.bytes.length; at++) {
    const byte = node.bytes[at];
    if (byte !== "\0" && !versions.some((version) => version[at] === byte)) return false;
  }
  return true;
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
