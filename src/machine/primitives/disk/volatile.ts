// A boot empties some folders, and what is missing there afterwards is nobody's drift.
import { bytesAt, type Disk } from "../../../model/disk.ts";
import type { Observation } from "../../../model/observation.ts";
import { ancestorsOf } from "../../../model/paths.ts";

/** A plan asks about every file, and a Disk never changes. */
const known = new WeakMap<Disk, Map<string, boolean>>();

/** The current boot, where what is at the place lasts only until the next one. */
export function bootOfPlace({ disk, live }: Observation, place: string): string | undefined {
  if (live === undefined) return undefined;
  const mounts = known.get(disk) ?? volatilityOfMounts(disk);
  known.set(disk, mounts);
  for (const folder of ancestorsOf(place))
    if (mounts.has(folder)) return mounts.get(folder) ? live.boot : undefined;
  return undefined;
}

/** By mount point. Most systems empty /tmp at boot even where it is on a disk. */
function volatilityOfMounts(disk: Disk): Map<string, boolean> {
  const mounts = new Map<string, boolean>();
  for (const line of (bytesAt(disk, "/proc/mounts") ?? "").split("\n")) {
    const [, point, type] = line.split(" ");
    if (point !== undefined) mounts.set(point, type === "tmpfs" || type === "ramfs");
  }
  return mounts.set("/run", true).set("/tmp", true);
}
