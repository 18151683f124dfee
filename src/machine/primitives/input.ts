// All that a plan depends on, and the machine as the plan sees it.
import type { ClaimId, Target } from "#model/address.ts";
import type { Bytes } from "#model/bytes.ts";
import type { Revision } from "#model/claim.ts";
import type { Container, Daemon, Image } from "#model/container.ts";
import type { Failure } from "#model/diagnostic.ts";
import type { Disk } from "#model/disk.ts";
import type { Fingerprinter } from "#model/fingerprint.ts";
import type { Ledger } from "#model/ledger.ts";
import type { Decisions } from "#model/plan.ts";
import type { Process } from "#model/process.ts";
import type { Answers } from "#model/program.ts";
import type { SettingsSeen } from "#model/setting.ts";
import { isRunning, type Unit } from "#model/unit.ts";
import type { ArtifactsSeen } from "./artifact/seen.ts";

export interface PlanInput {
  revision: Revision;
  /** By module: the fingerprint of all that it was rendered from. */
  inputs: ReadonlyMap<string, string>;
  /** The same without generated values, which a plan cannot know before they are made. */
  givenInputs(module: string): string;
  /** Whether the module's templates read the document `Kind/name`. */
  reads(module: string, document: string): boolean;
  ledger: Ledger;
  fingerprint: Fingerprinter;
  observation: Observation;
  decisions: Decisions;
  /** What an open intent is still working on. Its present state does not count as drift. */
  underway: ReadonlySet<Target | ClaimId>;
}

/** The machine, as one plan sees it. */
export interface Observation {
  disk: Disk;
  /** A stored original, by its fingerprint. Undefined where it is missing or damaged. */
  original(fingerprint: string): Bytes | undefined;
  mountPoints?(): string[];
  /** Absent in a plan from documents alone. */
  artifacts?: ArtifactsSeen;
  /** The ids of the names that claims use. Absent where we may not give files away. */
  accounts?: Accounts;
  /** Absent where no module names a setting. */
  settings?: SettingsSeen;
  /** Whether each service that has a `status` command runs. */
  statuses: ReadonlyMap<string, boolean>;
  /** By a command's name: what its check said. One that was not asked is missing. */
  checks?: ReadonlyMap<string, Checked | Failure>;
  /** Absent under `--root`. */
  live?: Live;
  /** What running programs have answered. They are asked only once a plan would disturb them. */
  answers?: ReadonlyMap<Target, Answers>;
  /** Absent where no file changes. */
  usage?: Usage;
  /** The plan is made from documents alone, so a file that they do not declare may still exist. */
  imagined?: boolean;
}

export interface Checked {
  passes: boolean;
  /** Its `found` exited 0. */
  isFound?: boolean;
}

export interface Accounts {
  users: ReadonlyMap<string, number>;
  groups: ReadonlyMap<string, number>;
}

/** What is running: at first only what modules name, and all of it after a survey. */
export interface Live {
  boot: string;
  units: ReadonlyMap<string, Unit>;
  /** Absent where Docker was not asked, or did not answer. */
  daemon?: Daemon;
  containers: readonly Container[];
  /** By id: those of the containers that we did not make. */
  images: ReadonlyMap<string, Image>;
  /** The ids of the named containers that were asked to stop. */
  askedToStop?: ReadonlySet<string>;
  /** After a survey: the remembered volumes that someone has deleted, and the ports that are listened on. */
  deletedVolumes?: ReadonlySet<string>;
  listening?: ReadonlySet<string>;
  systemdTrouble?: Trouble;
  dockerTrouble?: Trouble;
}

/** What is needed to discover the readers of some places. */
export interface Usage {
  places: readonly string[];
  services: readonly RunningService[];
  packages: readonly PackageFiles[];
}

export interface RunningService {
  name: string;
  /** Absent where systemd does not answer. */
  unit?: Unit;
  main?: Process;
  /** Those that see the machine's files, and that are no person's session. */
  processes: Process[];
  /** False for a unit that set something up, and stays active with no process. */
  isDaemon: boolean;
  /** The paths of the programs and scripts that tell what it is. */
  programs: string[];
}

export interface PackageFiles {
  name: string;
  /** The source package that it was built from. */
  source: string;
  /** Its units and programs, and what it has under /etc. */
  paths: string[];
}

export interface Trouble {
  /** It is not running at all, as opposed to running and not answering. */
  absent: boolean;
  message: string;
}

/** Identifies one run of a consumer. Undefined if it is not running. */
export function instanceOfUnit(unit: Unit | undefined): string | undefined {
  return unit && isRunning(unit) ? unit.invocationId : undefined;
}

export function instanceOfContainer(container: Container | undefined): string | undefined {
  return container?.running ? container.startedAt : undefined;
}

/** The instance of a command that has run. No boot makes it run again. */
export const RAN = "ran";

/** A `commands` service has no id for each run, so the boot's id stands in for one. */
export function instanceOfCommands(running: boolean, boot: string | undefined): string | undefined {
  return running ? (boot ?? "running") : undefined;
}
