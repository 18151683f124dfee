import { Failure } from "#model/diagnostic.ts";
import { bytesOf } from "#model/node.ts";
import { PRESENT, type Remnants, type Setting, type SettingState } from "#model/setting.ts";
import type { Files } from "../../../../host/files.ts";
import type { Host } from "../../../../host/host.ts";
import { readNode } from "../../../path/driver/disk.ts";
import { apt } from "./apt.ts";
import { dnf } from "./dnf.ts";
import type { PackageManager } from "./manager.ts";

/** Each program, and the systems whose own it is. A machine may have another system's beside its own. */
const MANAGERS: [program: string, systems: RegExp, manager?: PackageManager][] = [
  ["apt-get", /debian|ubuntu/, apt],
  ["dnf", /fedora|rhel|centos/, dnf],
  ["yum", /fedora|rhel|centos/],
  ["tdnf", /photon|mariner|azurelinux/],
  ["zypper", /suse/],
  ["pacman", /arch/],
  ["apk", /alpine/],
  ["emerge", /gentoo/],
  ["xbps-install", /void/],
];

export function packageManagerOf({ files }: Host): PackageManager {
  const release = bytesOf(readNode(files, files.follow("/etc/os-release"))) ?? "";
  const system = (release.match(/^ID(?:_LIKE)?=.*/gm) ?? []).join(" ");
  const present = MANAGERS.filter(([program]) => hasProgram(files, program));
  const [program, , manager] = files.stat("/run/ostree-booted")
    ? ["rpm-ostree"]
    : (present.find(([, systems]) => systems.test(system)) ?? present[0] ?? []);
  if (manager) return manager;
  const what = program ? `this machine's packages are managed by ${program}` : "this machine has neither";
  throw new Failure("UnknownPackageManager", `packages need apt or dnf, and ${what}`);
}

function hasProgram(files: Files, program: string): boolean {
  return ["/usr/bin", "/usr/sbin", "/bin", "/sbin"].some((folder) => files.stat(`${folder}/${program}`));
}

export async function readPackages(
  host: Host,
  settings: readonly Setting[],
): Promise<(setting: Setting) => SettingState> {
  const manager = packageManagerOf(host);
  const installed = await manager.installed(host);
  const purged = new Map<string, Remnants | undefined>();
  for (const { name, field } of settings)
    if (field === "purge") purged.set(name, await manager.remnantsOf(host, name));
  return ({ name, field }) => {
    const { versions, unsettled, automatic, isHeld } = installed.get(name) ?? {};
    if (field === "hold") return { value: isHeld ? PRESENT : undefined };
    if (field === "purge") return { value: purged.get(name) && PRESENT, remnants: purged.get(name) };
    if (versions === undefined) return { value: undefined };
    return field === "version"
      ? { value: versions[0], aliases: versions, unsettled }
      : { value: PRESENT, unsettled, automatic };
  };
}
