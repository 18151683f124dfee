import type { Host } from "../../host/host.ts";
import type { PackageChange } from "../../model/system.ts";

export interface PackageWish {
  name: string;
  version?: string;
  isAbsent?: boolean;
}

export interface Installed {
  /** Each way to spell its version, the usual one first. */
  versions: string[];
  unsettled?: boolean;
}

/** The machine, and someone to tell when another program holds the manager's lock. */
export interface PackageSession {
  host: Host;
  onWait?: (holder: string) => void;
}

/** Each method throws a Failure. Its reason is `PackagesUnavailable` where nothing was changed, and a later try may work. */
export interface PackageManager {
  /** Every package, under each of its names, with one question to the database. */
  installed(host: Host): Promise<Map<string, Installed>>;
  filesOf(host: Host, name: string): Promise<string[]>;
  /** Changes nothing, and fetches nothing. */
  simulate(host: Host, wishes: readonly PackageWish[]): Promise<PackageChange[]>;
  /** Fetches the lists of packages. */
  refresh(session: PackageSession): Promise<void>;
  /** Finishes what a run that was cut short left half done. */
  mend(session: PackageSession): Promise<void>;
  apply(session: PackageSession, wishes: readonly PackageWish[]): Promise<void>;
}

export const UNAVAILABLE = "PackagesUnavailable";
export const QUERY_TIMEOUT_MS = 120_000;
export const WORK_TIMEOUT_MS = 3_600_000;
