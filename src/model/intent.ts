import type { ClaimId, Target } from "./address.ts";
import { must } from "./bug.ts";
import type { Bytes } from "./bytes.ts";
import type { Consumer, Reaction } from "./consumer.ts";
import type { ContainerStep, Mount } from "./container.ts";
import type { Disruption } from "./disruption.ts";
import type { ConsumerRecord, EditMemory, Handover, HeldBack, ModuleFailure, Shadow } from "./ledger.ts";
import type { Access } from "./node.ts";
import type { ProgramUse } from "./program.ts";
import type { PackageChange } from "./setting.ts";
import type { Step } from "./step.ts";

/**
 * All that a run is about to do, stored before it does any of it. It holds the contents to write and those
 * to go back to, so the next run can finish or undo it whatever documents that run is given.
 */
export interface Intent extends Work {
  sequence: number;
  occasion: Occasion;
  /** The kept documents from now on. A module being released stays among them until that succeeds. */
  documents: [string, string][];
}

export interface Work {
  /** The groups of a stage need only those of earlier stages, and are written together. */
  stages: Group[][];
  /** Baselines, which hold whether or not a group succeeds, and declarations. */
  consumers: [Target, ConsumerRecord][];
  /** Consumers to forget, once these modules have succeeded. */
  retired: [Target, string[]][];
  /** All that is held back from now on, where that changes. */
  heldBack?: [string, HeldBack][];
  /** The claims that are newly seen to be overridden. */
  shadowed?: [ClaimId, Shadow][];
  /** What consumers read, where a command runs that may write it. */
  watched?: string[];
  /** The ledger's `commandWrites` stay, since the plan could not see what is running. */
  keepsCommandWrites?: boolean;
}

/** Who asked for what, and why. */
export interface Occasion {
  command: string;
  user: string;
  time: number;
  /** The boot in which it was planned. */
  boot?: string;
  reason?: string;
  /** The approval that this intent spends, or the `--allow` that made one needless. */
  approval?: string;
  allow?: string;
  /** The change time of the force file that it spends. */
  forceFile?: number;
}

/** Modules that succeed or are undone together. Its first module's name is its own. */
export interface Group {
  modules: GroupModule[];
  /** Every module, in earlier stages, that must have succeeded. */
  needs: string[];
  steps: Step[];
  /** Folders that the steps need and that are not there, or that they give up. */
  folders: string[];
  actions: Action[];
  /** The group is only its one module's packages or accounts, if any. Its actions are left to packages' scripts. */
  handover?: Handover;
}

export interface GroupModule {
  name: string;
  /** The fingerprint of what it was rendered from. None for one being released. */
  inputs?: string;
  /** It is released because its `when` does not hold, and comes back when that does. */
  keepsDocument?: boolean;
  needs?: string[];
}

/** What is done to one consumer. */
export interface Action {
  target: Target;
  /** `watch` is for one that is stopped: if someone starts it amid our writes, it is owed a restart. */
  verb: "start" | "stop" | "reload" | "restart" | "replace" | "reboot" | "watch";
  consumer: Consumer;
  because: string;
  /** The modules whose changes call for it. */
  modules: string[];
  /** Its running instance when we planned. */
  instance?: string;
  /** Its unit had processes, and would stay active without them. */
  hadDaemon?: boolean;
  /** What a change of its inputs asks for, which is what it is owed if the action cannot be taken. */
  reaction: Reaction;
  /** What it needs instead if it starts between the plan and our writes, and so loads what we overwrite. */
  ifStarted?: Reaction;
  /** Its own disruption and the collateral. Nothing else may stop. */
  disruptions: Disruption[];
  /** Its inputs' fingerprints afterwards. */
  inputs: Record<string, string>;
  /** Our claims among its inputs. Drift in one forbids disturbing it. */
  guards: ClaimId[];
  program?: ProgramUse;
  container?: ContainerStep;
  /** Docker starts again with other storage. */
  movesStorage?: boolean;
  /** Docker restarts, and live-restore must not keep its containers running. */
  stopsContainers?: boolean;
  /** Someone has changed its unit's files, and systemd has yet to read them. */
  needsDaemonReload?: boolean;
  /** It is taken only if an earlier command has changed one of these watched paths. */
  ifWritten?: string[];
  /** For a command: its check passed at the plan, and is asked again because its module changes something. */
  isRecheck?: boolean;
  /** Harsher actions, each with `ifWritten`. The first that the group's commands call for takes this one's place. */
  instead?: Action[];
  /** For a command with `after`: the running services that must first have loaded what commands wrote to these paths. */
  awaits?: { target: Target; paths: string[] }[];
  /** For a command with `writes`: `TARGET ACTION` of what its readers may need in the next intent. */
  foreseen?: string[];
  skipped?: boolean;
}

/** What was running, and will not come back unless we start it. */
export interface Restorable {
  units: string[];
  containers: string[];
  /** The containers that we stop beforehand, and those that only an undo can start again. */
  stopFirst?: string[];
  lost?: string[];
}

/** How far an intent has got. Each is durable before what it announces begins. */
export type Progress =
  | Editing
  /** Whether the last `editing` of that file took effect. */
  | { event: "edited" | "unedited"; path: string }
  /** A mount point is about to be overwritten, which a crash may leave half done. */
  | { event: "inPlace"; path: string; from: Bytes; to: Bytes }
  | { event: "inPlaceDone"; path: string }
  /** An artifact's incoming side is whole in its slot, and has this inode. */
  | { event: "staged"; path: string; inode?: number }
  /** These paths in an artifact's tree are about to pass to the one that replaces it. */
  | { event: "carrying"; path: string; carried: string[] }
  /** The incoming side has been at the path and is about to go back; all that others had in the slot is safe. */
  | { event: "unswapping" | "emptied"; path: string }
  /** For one reload, a file holds other bytes than those it should end with. */
  | { event: "interim"; path: string; interim: Bytes; final?: Bytes }
  | { event: "interimDone" }
  /** An instance that is not among these started after the writes, and so has loaded them. */
  | { event: "written"; scope: string; instances: Record<string, string> }
  /** Docker is about to be reloaded, ahead of the restart that the target's action brings. */
  | { event: "prepared"; target: Target }
  | { event: "acting"; target: Target; undoing: boolean; boot?: string; restore: Restorable }
  | { event: "acted"; target: Target; undoing: boolean; instance?: string; container?: MadeContainer }
  /** By target, whether each container that the group disturbed was running afterwards. */
  | { event: "seen"; group: string; running: Record<string, boolean> }
  /** A unit that would stay active without processes still had some at its last check. */
  | { event: "daemon"; target: Target }
  /** The scripts of its package did not disturb it after all. */
  | { event: "spared"; target: Target }
  /** A command is about to run. Each watched path has a digest, which leaves out the `busy` files. */
  | {
      event: "watching";
      target: Target;
      undoing: boolean;
      digests: string[];
      busy: string[];
      begunMs: number;
    }
  /** These of the watched paths changed while it ran. */
  | { event: "wrote"; target: Target; paths: string[]; busy: string[]; begunMs: number }
  /** A setting is about to be changed. */
  | { event: "setting"; id: string }
  /** The lists of packages were fetched for changed sources, without an error. */
  | { event: "fetched" }
  /** The package manager is about to make these changes for these groups. */
  | { event: "packages"; groups: string[]; changes: PackageChange[] }
  /** By resource id: the fingerprint of each thing that the prerequisites were seen to have brought. */
  | { event: "brought"; group: string; brought: Handover["brought"] }
  /** No evidence has cleared the target's mark. `stops` where an undo tried to stop it, and could not. */
  | {
      event: "owed";
      target: Target;
      instance?: string;
      because: string;
      reaction?: Reaction;
      stops?: boolean;
    }
  /** Someone changed its inputs around the time that it loaded them, so what it runs with is not known. */
  | { event: "unsure"; target: Target }
  /** `stale` where the machine changed under the plan, which is no fault of the module's. */
  | { event: "failed"; group: string; failure: ModuleFailure; stale?: boolean }
  /**
   * `kept` are the steps that could not be taken back, as when someone has changed their resource since.
   * `idle` where there was no write to take back, so nothing can have loaded one.
   */
  | { event: "undone"; group: string; kept: string[]; left?: Leftover[]; troubles: string[]; idle?: boolean }
  | { event: "closed"; group: string; kept?: string[]; trouble?: string; left?: Leftover[] };

/** What a failure has changed, other than by a step that was taken whole. */
export interface Leftover {
  resource?: string;
  message: string;
}

/** A shared file is about to hold the edits of these groups. */
export interface Editing {
  event: "editing";
  stage: number;
  path: string;
  groups: string[];
  /** What it held before this stage. Absent once someone else has changed it too. */
  base?: { bytes?: Bytes };
  /** What it holds now, where that is not `base`. */
  previous?: { bytes?: Bytes };
  /** Its mode and owner, in case it goes and an undo must make it again. */
  access?: Access;
  /** The fingerprint of its new bytes. */
  result: string;
  memory?: EditMemory;
  /** In an undo: the steps whose parts someone has changed since, and which stay as they are. */
  kept?: string[];
}

interface MadeContainer {
  id: string;
  settings: string;
  volumes?: Mount[];
}

/** The edits of a file that took effect, in order. */
export function editsMade(events: readonly Progress[], path: string): Editing[] {
  const own = events.filter(
    (each) => (each.event === "editing" || each.event === "edited") && each.path === path,
  );
  return own.filter(
    (each, index): each is Editing => each.event === "editing" && own[index + 1]?.event === "edited",
  );
}

export function nameOfGroup(group: Group): string {
  return must(group.modules[0], "a group's first module").name;
}

/** Names the writes of the group's undo in the journal. */
export function undoScopeOf(group: Group): string {
  return `undo ${nameOfGroup(group)}`;
}

export function modulesOfGroup({ modules }: Group): string[] {
  return modules.map(({ name }) => name);
}

export function stepsOfGroups(groups: readonly Group[]): Step[] {
  return groups.flatMap(({ steps }) => steps);
}

export function actionsOfIntent({ stages }: Intent): Action[] {
  return stages.flat().flatMap(({ actions }) => actions);
}

export function failureOf(
  events: readonly Progress[],
  group: Group,
): (Progress & { event: "failed" }) | undefined {
  return lastEvent(events, "failed", (event) => event.group === nameOfGroup(group));
}

/** Whether we have begun a job on the target in that direction, and whether the job has ended. */
export function progressOn(
  events: readonly Progress[],
  target: Target,
  { undoing }: { undoing: boolean },
): { begun: boolean; done: boolean } {
  const has = (type: "acting" | "acted"): boolean =>
    lastEvent(events, type, (event) => event.target === target && event.undoing === undoing) !== undefined;
  return { begun: has("acting"), done: has("acted") };
}

/** Whether a group that failed did so only after all its writes. */
export function hasEndedWrites(events: readonly Progress[], stage: number, group: Group): boolean {
  const failedAt = events.findIndex(
    (event) => event.event === "failed" && event.group === nameOfGroup(group),
  );
  return events
    .slice(0, failedAt)
    .some((event) => event.event === "written" && event.scope === String(stage));
}

/** The last event of a type that passes the test. */
export function lastEvent<T extends Progress["event"]>(
  events: readonly Progress[],
  type: T,
  test: (event: Progress & { event: T }) => boolean,
): (Progress & { event: T }) | undefined {
  const isOfType = (event: Progress): event is Progress & { event: T } => event.event === type;
  return events.findLast((event): event is Progress & { event: T } => isOfType(event) && test(event));
}
