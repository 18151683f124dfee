import { NO_BYTES, textOf } from "#model/bytes.ts";
import { bytesAt, parseMountInfo, typeAt, type Disk } from "#model/disk.ts";
import { bytesOf } from "#model/node.ts";
import { oncePer } from "#model/once.ts";
import { ancestorsOf } from "#model/paths.ts";
import { argumentsIn, KERNEL_COMMAND_LINE, type BootLoaderName } from "#model/setting.ts";
import type { Observation } from "../input.ts";

export const GRUB_MENU = "/boot/grub/grub.cfg";

/** The first that the machine shows a sign of. Fedora has /etc/default/grub too, but reads no drop-ins. */
const SIGNS: [BootLoaderName, string[]][] = [
  ["rpm-ostree", ["/run/ostree-booted"]],
  ["grubby", ["/usr/sbin/grubby", "/usr/bin/grubby", "/sbin/grubby"]],
  ["grub", [GRUB_MENU, "/etc/default/grub", "/etc/default/grub.d"]],
];

export function bootLoaderOf(disk: Disk): BootLoaderName | undefined {
  return SIGNS.find(([, paths]) => paths.some((path) => typeAt(disk, path) !== "absent"))?.[0];
}

export function runningArguments(disk: Disk): string[] {
  return argumentsIn(bytesOf(disk.node(KERNEL_COMMAND_LINE)) ?? "");
}

/** By mount point: whether a boot empties it. Most systems empty /tmp even if it is on a disk. */
const clearedAtBoot = oncePer((disk: Disk) => {
  const mounts = parseMountInfo(textOf(bytesAt(disk, "/proc/self/mountinfo") ?? NO_BYTES));
  const cleared = new Map(mounts.map(({ point, type }) => [point, type === "tmpfs" || type === "ramfs"]));
  return cleared.set("/run", true).set("/tmp", true);
});

/** The current boot, if the next one clears the place. A file that is missing after that has not drifted. */
export function bootOfPlace({ disk, live }: Observation, place: string): string | undefined {
  if (live === undefined) return undefined;
  const cleared = clearedAtBoot(disk);
  for (const folder of ancestorsOf(place))
    if (cleared.has(folder)) return cleared.get(folder) ? live.boot : undefined;
  return undefined;
}
