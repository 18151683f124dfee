import type { ClaimId, Target } from "./address.ts";
import type { ArtifactRecord } from "./artifact.ts";
import type { Consumer, Reaction } from "./consumer.ts";
import type { Mount } from "./container.ts";
import type { Level } from "./disruption.ts";
import type { Stamp } from "./node.ts";
import type { Syntax, Part } from "./part.ts";
import type { PermissionRecord } from "./permission.ts";
import type { Obstacle } from "./reason.ts";
import type { Setting } from "./setting.ts";
import type { Step } from "./step.ts";

/** The machine's durable memory. docs/stored-formats.md describes it as stored. */
export interface Ledger {
  /** For fingerprints. Kept here, so that it cannot be lost while they remain. */
  key: string;
  /** The number of the last intent that was closed. */
  sequence: number;
  /** How many approvals were spent, so that none works twice. */
  approvals: number;
  /** The kept documents: `Kind/name`, and the fingerprint that names its file. */
  documents: Map<string, string>;
  modules: Map<string, ModuleRecord>;
  /** The modules that a person left waiting for an approval, by name. */
  heldBack: Map<string, HeldBack>;

  claims: Map<ClaimId, Holding>;
  /** By path: what the file's editor needs to undo our parts exactly. */
  shared: Map<string, EditMemory>;
  /** Folders that we made only to hold something. Each goes when it is empty and unclaimed. */
  folders: Set<string>;
  /** By a container's name: the volume that it last had at each place, where no declaration named one. */
  volumes: Map<string, Mount[]>;
  /** The names and paths in `volumes` that came from a secret. They must stay hidden after their module is gone. */
  secretVolumes?: string[];
  /** By resource id: the keys and memberships that were there first and were revoked, in case they are declared again. */
  revoked?: Record<string, Revoked>;
  consumers: Map<Target, ConsumerRecord>;
  /** What commands have written, until the next intent has noted who must load it. */
  commandWrites?: CommandWrite[];
}

/** One run of an entry of `commands` changed something that is read. */
export interface CommandWrite {
  command: Target;
  modules: string[];
  /** The watched paths that changed, and the files among them that others were writing. */
  paths: string[];
  busy: string[];
  begunMs: number;
  /** By target: the reload or the restart that came later in the same intent. */
  loaded: Partial<Record<Target, Reaction>>;
  /** It ran because another command had written what it reads. */
  wasOwed?: boolean;
  /** The disruptions that the plan named for it, and that were allowed or approved then. */
  granted?: string[];
}

/**
 * What it takes to undo our edits of one file exactly: each part's original text, recorded once, and
 * the tables, sections and line ends that we added. Plain JSON, of the editor's own making.
 */
export type EditMemory = { version: number } & Record<string, unknown>;

export interface ModuleRecord {
  /** The last intent that changed it, or tried to. */
  sequence: number;
  /** The fingerprint of the inputs that it was last applied with. */
  applied?: string;
  /** Its whole files were checked for overrides then. Older versions did not, and an upgrade must block nothing for it. */
  checksWholeFiles?: boolean;
  /** What it needed then, so that modules which are released together go in the right order. */
  needs?: string[];
  failure?: ModuleFailure & { inputs: string };
  /** The targets that an undo of it may have left down. They are started when it is next applied. */
  leftDown?: string[];
  /** Its packages or accounts are in place, and the rest of it has yet to be applied. */
  groundwork?: Prerequisites;
}

export interface Revoked {
  module: string;
  /** For a key. */
  line?: string;
}

export interface HeldBack {
  /** What that person allowed. */
  allow: Level;
  /** The ID that they were shown. */
  approval?: string;
}

export interface ModuleFailure extends Obstacle {
  /** Blocked where something outside must change first, such as a registry that refuses us. */
  state: "Failed" | "Blocked";
}

export interface Holding {
  owners: string[];
  record: ClaimRecord;
  /** The times at which its drift was reverted, to notice a file that another program keeps rewriting. */
  reverts?: number[];
}

export type ClaimRecord =
  PathRecord | ArtifactRecord | PartRecord | PermissionRecord | RunRecord | ContainerRecord | SettingRecord;

export interface PathRecord {
  primitive: "path";
  path: string;
  /** What was there first. Absent if that already held our secret, which a release must not bring back. */
  original?: Stamp;
  wrote: Stamp;
  shadow?: Shadow;
  /** Set if a reboot clears the path: the boot in which we last saw it as declared. */
  boot?: string;
  sensitive?: boolean;
}

export interface PartRecord {
  primitive: "part";
  path: string;
  format: Syntax;
  part: Part;
  /** The fingerprint of its value as we left it. */
  wrote: string;
  /** The fingerprint of its `before` or `after`. */
  placed?: string;
  /** It already held our secret when we first saw it, so there is no original to give back. */
  stays?: boolean;
  /** It is an authorized key, in a file whose name does not tell so. */
  isKey?: boolean;
  /** Its key was in none of the user's files until we added it, so no line of it was there first. */
  isNewKey?: boolean;
  shadow?: Shadow;
  /** As for a whole path. */
  boot?: string;
  sensitive?: boolean;
}

/** A declared value was seen to be overridden, so its readers may run with another until they load their files again. */
export interface Shadow {
  /** The file with the value that won. */
  by: string;
  /** The runs of its readers that had started before it was overridden. */
  earlier: string[];
}

export interface RunRecord {
  primitive: "run";
  service: string;
  wasRunning: boolean;
  running: boolean;
  /** The boot in which we last set it. A change that a reboot causes does not count as drift. */
  boot?: string;
  /** Why it stopped along with another unit that we stopped or started. */
  stoppedBecause?: string;
}

export interface ContainerRecord {
  primitive: "container";
  name: string;
  /** None where it was declared under `--root`, and so never made. */
  id?: string;
  /** Fingerprints of its declaration, and of the settings that can change while it exists. */
  declared: string;
  settings?: string;
  fields: string[];
  /** The one that was there first. While its id is `id`, it has only been adopted. */
  original?: { id: string; running: boolean; restart: string; guests?: string[] };
  /** Where Docker kept it, and its volumes that no declaration names. */
  storage?: string;
  volumes?: Mount[];
  /** One of our changes left it stopped, so that does not count as drift. */
  leftDown?: boolean;
}

export interface SettingRecord {
  primitive: "setting";
  setting: Setting;
  /** Its value as we left it, and as we first found it. Each is absent where the setting was. */
  wrote?: string;
  original?: string;
  /** For a sysctl, the boot in which we last saw it as declared. */
  boot?: string;
  /** It was declared under `--root`, and so never set. */
  skipped?: boolean;
  /** A command whose check has always passed, so that it has left nothing to take back. */
  neverRan?: boolean;
  sensitive?: boolean;
}

export interface ConsumerRecord {
  /** As last declared, so that we can still restart it when its declaration goes. */
  declared?: Consumer;
  /** The run that `inputs` describes: an InvocationID, a container's start, or the boot. */
  instance?: string;
  /** The fingerprint of each input as that run loaded it. One that is not listed is not known. */
  inputs: Record<string, string>;
  /** That run had processes, and its unit stays active without them. */
  hadDaemon?: boolean;
  /** Its Program has a reload command of its own, of which systemd keeps no time. */
  reloadsUnseen?: boolean;
  /** That run may have loaded inputs which are no longer there. `stops` where an undo tried to stop it, and could not. */
  owed?: {
    reaction: Reaction;
    because: string;
    modules: string[];
    keys?: string[];
    stops?: boolean;
    /** Set if commands wrote what is to be loaded: the ids of those inputs, where they are known. */
    written?: string[];
  };
}

export function emptyLedger(key: string): Ledger {
  return {
    key,
    sequence: 0,
    approvals: 0,
    documents: new Map(),
    modules: new Map(),
    heldBack: new Map(),
    claims: new Map(),
    shared: new Map(),
    folders: new Set(),
    volumes: new Map(),
    consumers: new Map(),
  };
}

export type RecordOn<P extends ClaimRecord["primitive"]> = Extract<ClaimRecord, { primitive: P }>;

export function isOfFile(record: ClaimRecord | undefined): record is PathRecord | PartRecord {
  return record?.primitive === "path" || record?.primitive === "part";
}

export function recordAt<P extends ClaimRecord["primitive"]>(
  { claims }: Ledger,
  primitive: P,
  id: ClaimId,
): RecordOn<P> | undefined {
  const record = claims.get(id)?.record;
  return record?.primitive === primitive ? (record as RecordOn<P>) : undefined;
}

export function recordsOn<P extends ClaimRecord["primitive"]>(
  { claims }: Ledger,
  primitive: P,
): RecordOn<P>[] {
  return Array.from(claims.values(), ({ record }) => record).filter(
    (record): record is RecordOn<P> => record.primitive === primitive,
  );
}

/** What passes from the intent that applies a module's prerequisites (packages or accounts) to the next one. */
export interface Handover {
  /** Absent in an intent from an older version. Its prerequisites then count as having brought nothing. */
  missing?: Missing;
  /** By claim id: the fingerprint of each thing that earlier prerequisites are known to have brought. */
  brought: Record<string, string>;
  /** By claim id: each override that its other steps were given, and the fingerprint of what it may overwrite. */
  overrides: Record<string, { type: NonNullable<Step["override"]>; seen: string }>;
  /** `TARGET ACTION` of each disruption that was allowed or approved. */
  disruptions: string[];
  /** The intent only writes the module's sources of packages. Unlike the other prerequisites, those can be undone. */
  isSources?: boolean;
}

/** What a module's claims name, and its prerequisites may bring. */
export interface Missing {
  /** The places where nothing was, and their missing parents. */
  places: string[];
  /** The missing files of which only the mode or owner is declared, and the missing folders that are exclusive. */
  permissions?: string[];
  exclusive?: string[];
  /** The accounts that were not there, and the sysctls. */
  settings: Setting[];
  /** The services that are to be stopped. */
  services: string[];
}

/** A handover in the ledger. It goes once the module has been applied whole. */
export interface Prerequisites extends Omit<Handover, "missing" | "isSources"> {
  /** The overrides and disruptions hold only for the intent after this one, and for these inputs. */
  sequence?: number;
  inputs?: string;
  /** That intent fetched the lists of packages for the module's sources, so the next one need not. */
  fetched?: boolean;
}
