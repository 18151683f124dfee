import { Failure } from "#model/diagnostic.ts";
import type { PackageChange, Setting, Transaction } from "#model/setting.ts";
import type { Host } from "../../../../host/host.ts";
import { UNAVAILABLE, type DesiredPackage } from "./manager.ts";
import { packageManagerOf } from "./managers.ts";

const UNIT_FILE =
  /\/systemd\/system\/([^/]+\.(?:service|socket|timer|path|mount|automount|target))$|^\/etc\/(?:rc\.d\/)?init\.d\/([^/]+)$/;

/** A package, its version and its purge are separate settings, but one request to the package manager. */
export function desiredPackagesOf(
  settings: readonly { setting: Setting; value: string | undefined }[],
): DesiredPackage[] {
  const desired = new Map<string, DesiredPackage>();
  for (const { setting, value } of settings) {
    const { name, field } = setting;
    const request = field === "version" ? { version: value } : { isAbsent: value === undefined };
    desired.set(name, { ...desired.get(name), name, ...request, ...(field === "purge" && { purges: true }) });
  }
  return [...desired.values()];
}

/** What it would take, by the lists of packages that the machine has now. */
export async function transactionFor(host: Host, desired: readonly DesiredPackage[]): Promise<Transaction> {
  try {
    return { changes: await withUnits(host, await packageManagerOf(host).simulate(host, desired)) };
  } catch (error) {
    if (!(error instanceof Failure) || error.reason !== UNAVAILABLE) throw error;
    // Whatever else it takes, the services of the packages that are named are concerned.
    const named = desired.flatMap(changeToInstalled);
    const repaired = (await unsettledOf(host)).filter(
      ({ name }) => !named.some((each) => each.name === name),
    );
    return { changes: await withUnits(host, [...named, ...repaired]), refusal: error.message };
  }
}

export async function withUnits(
  host: Host,
  changes: readonly PackageChange[],
): Promise<Transaction["changes"]> {
  const all: Transaction["changes"] = [];
  for (const change of changes) {
    const files = change.action === "install" ? [] : await packageManagerOf(host).filesOf(host, change.name);
    all.push({
      ...change,
      units: [...new Set(files.flatMap(unitOfFile).filter((unit) => unit.endsWith(".service")))],
    });
  }
  return all;
}

function changeToInstalled({ name, version, isAbsent }: DesiredPackage): PackageChange[] {
  if (isAbsent) return [{ name, action: "remove" }];
  return version === undefined ? [] : [{ name, action: "upgrade", version }];
}

/** Any run finishes what an interrupted one left, and so runs those packages' scripts. */
export async function unsettledOf(host: Host): Promise<PackageChange[]> {
  const installed = [...(await packageManagerOf(host).installed(host))];
  // A package is there under each of its names, the usual one first.
  return installed
    .filter(([name, entry]) => entry.unsettled && installed.find(([, each]) => each === entry)?.[0] === name)
    .map(([name]) => ({ name, action: "configure" }));
}

export function unitOfFile(path: string): string[] {
  const [, unit, script] = UNIT_FILE.exec(path) ?? [];
  return unit ? [unit] : script ? [`${script}.service`] : [];
}
