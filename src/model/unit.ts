/**
 * The dependencies that decide what a job does to other units. Only one direction of each is held:
 * `RequiredBy` and the like follow from the other units' lists.
 */
export const RELATIONS = [
  "Requires",
  "Requisite",
  "BindsTo",
  "PartOf",
  "Wants",
  "Upholds",
  "Conflicts",
  "PropagatesStopTo",
  "PropagatesReloadTo",
  "OnSuccess",
  "Triggers",
  "After",
] as const;

export type Relation = (typeof RELATIONS)[number];

export type UnitAction = "start" | "stop" | "restart" | "reload";

/** One unit, as the running systemd has it. A unit that does not exist has the load state `not-found`. */
export interface Unit {
  /** With its suffix, and never an alias. */
  name: string;
  aliases: string[];
  /** `loaded`, `not-found`, `masked`, `bad-setting` or `error`. */
  loadState: string;
  /** `active`, `reloading`, `refreshing`, `activating`, `deactivating`, `inactive` or `failed`. */
  activeState: string;
  /** Such as `running`, `exited`, or `auto-restart` between a death and the next try. */
  subState: string;
  /** `success`, or how the last run failed: `exit-code`, `start-limit-hit`... Empty for a target. */
  result: string;
  /** New with each start. Empty if it has not run, and on some versions once it has stopped. */
  invocationId: string;
  mainPid: number | undefined;
  /** When it last finished starting, and when it last did that or reloaded, in milliseconds since 1970. */
  startedMs?: number;
  stateChangedMs?: number;
  isFrozen?: boolean;
  /** With their specifiers filled in, and their wildcards as written. */
  environmentFiles: string[];
  /** Each `ExecStart` command's arguments, joined by spaces, with variables unexpanded. May hold secrets. */
  execStart: string[];
  /** Each is absent where the unit does not set it. The folders are relative to /etc. */
  configurationDirectories?: string[];
  workingDirectory?: string;
  /** Under `KillMode=process`, a stop ends only the main process. */
  sparesChildren?: boolean;
  /** False where systemd refuses to start it on request, as for `RefuseManualStart`. */
  canStart: boolean;
  canReload: boolean;
  needDaemonReload: boolean;
  /** By `Restart=`. */
  restarts: number;
  /** A service's `Type`: `simple`, `notify`, `oneshot`... */
  type: string;
  /** A service that counts as active once its processes have ended. */
  remainAfterExit: boolean;
  /** `UnitFileState`: `enabled`, `disabled`, `static`, `masked`, `transient`... Empty without a file. */
  enablement: string;
  stopWhenUnneeded: boolean;
  dependencies: Record<Relation, string[]>;
  /** systemd's major version, known only after a survey. It decides how jobs spread to other units. */
  systemdVersion?: number;
}

export const UNIT_SUFFIX = /\.(service|socket|target|device|mount|automount|swap|timer|path|slice|scope)$/;

export function unitName(written: string): string {
  return UNIT_SUFFIX.test(written) ? written : `${written}.service`;
}

const RUNNING_STATES = new Set(["active", "reloading", "refreshing", "activating"]);

/** Up or on its way up, which includes the wait between two tries of a crash loop. */
export function isRunning(unit: Pick<Unit, "activeState">): boolean {
  return RUNNING_STATES.has(unit.activeState);
}

/**
 * For a unit that stays active whatever becomes of its processes, as that of an init script does: whether it has any.
 * Undefined for any other unit, whose state tells enough.
 */
export function hasDaemon(unit: Unit | undefined): boolean | undefined {
  if (!unit?.remainAfterExit || unit.type === "oneshot") return undefined;
  return unit.subState === "running" ? true : unit.subState === "exited" ? false : undefined;
}

/** `app@.service`, from which instances are made. It never runs, and systemd cannot be asked about it. */
export function isTemplate(name: string): boolean {
  return /^[^@]+@\.[a-z]+$/.test(name);
}

export function dependenciesFrom(listOf: (relation: Relation) => string[]): Unit["dependencies"] {
  return Object.fromEntries(
    RELATIONS.map((relation) => [relation, listOf(relation)]),
  ) as Unit["dependencies"];
}

/** What systemd says of a name that it has no file for. */
export function absentUnit(name: string): Unit {
  return {
    name,
    aliases: [],
    loadState: "not-found",
    activeState: "inactive",
    subState: "dead",
    result: "success",
    invocationId: "",
    mainPid: undefined,
    environmentFiles: [],
    execStart: [],
    canStart: false,
    canReload: false,
    needDaemonReload: false,
    restarts: 0,
    type: "",
    remainAfterExit: false,
    enablement: "",
    stopWhenUnneeded: false,
    dependencies: dependenciesFrom(() => []),
  };
}
