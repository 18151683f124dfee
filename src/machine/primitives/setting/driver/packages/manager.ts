import type { Failure } from "#model/diagnostic.ts";
import { bytesOf } from "#model/node.ts";
import type { PackageChange, Remnants } from "#model/setting.ts";
import type { CommandResult } from "../../../../host/commands.ts";
import type { Host } from "../../../../host/host.ts";
import { readNode } from "../../../path/driver/disk.ts";

export interface DesiredPackage {
  name: string;
  version?: string;
  isAbsent?: boolean;
  purges?: boolean;
  /** For a simulation: its hold will be lifted. */
  isHeld?: boolean;
}

export interface Installed {
  /** Each way to spell its version, the usual one first. */
  versions: string[];
  unsettled?: boolean;
  automatic?: boolean;
  isHeld?: boolean;
}

export interface PackageContents {
  files: string[];
  /** Those of the files that the database cannot vouch for, since they differ or were never shipped. */
  altered: string[];
  /** The text of the scripts that run when they are installed. */
  scripts: string;
}

/** The machine, and someone to tell when another program holds the manager's lock. */
export interface PackageSession {
  host: Host;
  onWait?: (holder: string) => void;
}

/** Each method throws a Failure. Its reason is `PackagesUnavailable` where nothing was changed, and a later try may work. */
export interface PackageManager {
  /** Every package, under each of its names, and how it came. */
  installed(host: Host): Promise<Map<string, Installed>>;
  filesOf(host: Host, name: string): Promise<string[]>;
  contentsOf(host: Host, names: readonly string[]): Promise<PackageContents>;
  /** Keeps `autoremove` from taking a package that came as a dependency. */
  markManual(host: Host, name: string): Promise<void>;
  setHold(host: Host, name: string, { isHeld }: { isHeld: boolean }): Promise<void>;
  /** Undefined where nothing is left to purge. */
  remnantsOf(host: Host, name: string): Promise<Remnants | undefined>;
  /** Changes nothing, and fetches nothing. */
  simulate(host: Host, desired: readonly DesiredPackage[]): Promise<PackageChange[]>;
  /** Fetches the lists of packages. */
  refresh(session: PackageSession): Promise<void>;
  /** Throws if the repositories in one of these files cannot be used. `trouble` is what `refresh` threw. */
  checkSources(
    session: PackageSession,
    paths: readonly string[],
    trouble: Failure | undefined,
  ): Promise<void>;
  /** Finishes what a run that was cut short left half done. */
  repair(session: PackageSession): Promise<void>;
  apply(session: PackageSession, desired: readonly DesiredPackage[]): Promise<void>;
}

export const UNAVAILABLE = "PackagesUnavailable";
export const QUERY_TIMEOUT_MS = 120_000;
export const WORK_TIMEOUT_MS = 3_600_000;

/** The files whose contents differ, by `--verify` of dpkg or rpm. All of them, where it did not run to its end. */
export function alteredAmong(files: string[], { exitCode, stdout }: CommandResult): string[] {
  if (exitCode === undefined) return files;
  return Array.from(stdout.matchAll(/^(?:..5|....L)[^/\n]*(\/.*)$/gm), ([, path = ""]) => path);
}

export function textAt({ files }: Host, path: string): string {
  return bytesOf(readNode(files, files.follow(path))) ?? "";
}
