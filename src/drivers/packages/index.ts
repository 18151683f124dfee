import type { Files } from "../../host/files.ts";
import type { Host } from "../../host/host.ts";
import { Failure } from "../../model/diagnostic.ts";
import { PRESENT, type Setting } from "../../model/setting.ts";
import type { PackageChange, SettingState, Transaction } from "../../model/system.ts";
import { bytesOf } from "../../plan/disk/shared-edit.ts";
import { readNode } from "../disk.ts";
import { apt } from "./apt.ts";
import { dnf } from "./dnf.ts";
import { UNAVAILABLE, type PackageManager, type PackageWish } from "./manager.ts";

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

const SERVICE_FILE = /\/systemd\/system\/([^/]+\.service)$|^\/etc\/(?:rc\.d\/)?init\.d\/([^/]+)$/;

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

export async function readPackages(host: Host): Promise<(setting: Setting) => SettingState> {
  const installed = await packageManagerOf(host).installed(host);
  return ({ name, field }) => {
    const { versions, unsettled } = installed.get(name) ?? {};
    if (versions === undefined) return { value: undefined };
    return field === "version"
      ? { value: versions[0], aliases: versions, unsettled }
      : { value: PRESENT, unsettled };
  };
}

/** A package and its version are two settings, and one wish. */
export function wishesOf(
  settings: readonly { setting: Setting; value: string | undefined }[],
): PackageWish[] {
  const wishes = new Map<string, PackageWish>();
  for (const { setting, value } of settings) {
    const { name, field } = setting;
    const wish = field === "version" ? { version: value } : { isAbsent: value === undefined };
    wishes.set(name, { ...wishes.get(name), name, ...wish });
  }
  return [...wishes.values()];
}

/** What it would take, by the lists of packages that the machine has now. */
export async function transactionFor(host: Host, wishes: readonly PackageWish[]): Promise<Transaction> {
  const manager = packageManagerOf(host);
  const withUnits = async (changes: readonly PackageChange[]): Promise<Transaction["changes"]> => {
    const all: Transaction["changes"] = [];
    for (const change of changes) {
      const files = change.action === "install" ? [] : await manager.filesOf(host, change.name);
      all.push({ ...change, units: [...new Set(files.flatMap(serviceOf))] });
    }
    return all;
  };
  try {
    return { changes: await withUnits(await manager.simulate(host, wishes)) };
  } catch (error) {
    if (!(error instanceof Failure) || error.reason !== UNAVAILABLE) throw error;
    // Whatever else it takes, the services of the packages that are named are concerned.
    const named = wishes.flatMap(({ name, version, isAbsent }): PackageChange[] =>
      isAbsent
        ? [{ name, action: "remove" }]
        : version === undefined
          ? []
          : [{ name, action: "upgrade", version }],
    );
    const mended = (await unsettledOf(host)).filter(({ name }) => !named.some((each) => each.name === name));
    return { changes: await withUnits([...named, ...mended]), refusal: error.message };
  }
}

/** Any run finishes what an interrupted one left, and so runs those packages' scripts. */
async function unsettledOf(host: Host): Promise<PackageChange[]> {
  const installed = [...(await packageManagerOf(host).installed(host))];
  // A package is there under each of its names, the usual one first.
  return installed
    .filter(([name, entry]) => entry.unsettled && installed.find(([, each]) => each === entry)?.[0] === name)
    .map(([name]) => ({ name, action: "configure" }));
}

function serviceOf(path: string): string[] {
  const [, unit, script] = SERVICE_FILE.exec(path) ?? [];
  return unit ? [unit] : script ? [`${script}.service`] : [];
}
