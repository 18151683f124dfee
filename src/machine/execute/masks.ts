// A unit that is to be masked must not be started by the package that brings it.
import { removeIfEmpty } from "../primitives/path/driver/folders.ts";
import { makeFolders } from "../primitives/path/driver/new-folders.ts";
import { bytesOfText } from "../../model/bytes.ts";
import type { Group } from "../../model/intent.ts";
import { nameOf, parentOf } from "../../model/paths.ts";
import { removeTree } from "../store/private-files.ts";
import type { Run } from "./run.ts";
import { changesOf, writeForward } from "./writes.ts";
import { reloadSystemd } from "./written.ts";

/** Under a mask, a script's `systemctl enable` fails and leaves its package half configured. This only skips the start. */
const NEVER_STARTS = bytesOfText("[Unit]\nConditionPathExists=!/\n");

/** Keeps the units from starting during the install, and then masks them. Masks are the only paths among groundwork. */
export async function withMasks(
  run: Run,
  groups: readonly Group[],
  install: () => Promise<void>,
): Promise<void> {
  const { files } = run.host;
  const masking = groups.filter((group) => changesOf(group).length > 0);
  for (const group of masking)
    await run.attempt(group, () => {
      for (const path of dropinsOf(group)) {
        makeFolders(files, parentOf(path));
        removeTree(files, path);
        files.create(path, NEVER_STARTS, { mode: 0o644 });
      }
      return reloadSystemd(run);
    });
  await install();
  await writeForward(run, masking.flatMap(changesOf));
  const dropins = masking.flatMap(dropinsOf);
  for (const path of dropins) removeTree(files, path);
  removeIfEmpty(files, dropins.map(parentOf), () => false);
  // Also for a group that has failed, whose unit must be free to start again.
  for (const group of masking) await reloadSystemd(run).catch((error: unknown) => run.fail(group, error));
}

function dropinsOf(group: Group): string[] {
  return changesOf(group).map(({ path }) => `/run/systemd/system/${nameOf(path)}.d/zz-lightfoot.conf`);
}
