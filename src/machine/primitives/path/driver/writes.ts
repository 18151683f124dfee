import { readNode } from "./disk.ts";
import type { PathChange, Writing } from "./path-change.ts";
import { writePaths } from "./path-writer.ts";
import type { Bytes } from "#model/bytes.ts";
import type { Node } from "#model/node.ts";
import { once } from "#model/once.ts";
import { operationsOf } from "#model/step.ts";
import type { Pass } from "../../driver/pass.ts";
import { Stale, type Run } from "../../driver/run.ts";

interface PassChange extends PathChange {
  pass: Pass;
}

type Verdicts<Change extends PathChange> = Pick<Writing<Change>, "isWanted" | "failed" | "changedByOthers">;

/** Writes for a run, which records each write in place so that a later run can repair it. */
async function write<Change extends PathChange>(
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

export function changesOf(pass: Pass): PassChange[] {
  return operationsOf(pass.steps, "path").map(({ path, before, after }) => ({
    path,
    from: before,
    to: after,
    pass,
  }));
}

/** Gives the changes that were not made because someone else had changed the path. */
export async function writeChanges(run: Run, changes: readonly PassChange[]): Promise<Set<PassChange>> {
  const overtaken = new Set<PassChange>();
  await write(run, changes, {
    isWanted: ({ pass }) => pass.isLive,
    failed: ({ pass, path }, error) => pass.fail(error, path),
    changedByOthers(change) {
      overtaken.add(change);
      change.pass.fail(new Stale(`someone changed ${change.path} since the plan`));
    },
  });
  return overtaken;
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
