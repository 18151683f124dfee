import type { Disk } from "../../../model/disk.ts";
import { bytesOf } from "../../../model/node.ts";
import { KERNEL_COMMAND_LINE } from "../../../model/setting.ts";
import { argumentsIn, type BootLoaderName } from "../../../model/system.ts";
import { typeAt } from "./lookups.ts";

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
