import { addressOf, type Address, type ClaimId, type Resource, type Target } from "./address.ts";
import type { ArtifactOperation } from "./artifact.ts";
import type { Bytes } from "./bytes.ts";
import type { Argv } from "./claim.ts";
import type { ContainerStep } from "./container.ts";
import type { ClaimRecord, Revoked } from "./ledger.ts";
import type { Access, Node } from "./node.ts";
import type { Syntax, Part } from "./part.ts";
import type { PermissionOperation } from "./permission.ts";
import type { SettingOperation } from "./setting.ts";
import { sameValue, type Value } from "./value.ts";

/** The rows of the ownership table. */
export type Verdict =
  | "create"
  | "adopt"
  | "found"
  | "keep"
  | "update"
  | "drift"
  /** No longer declared: the original comes back. */
  | "giveBack"
  /** No longer declared, and left as it is. */
  | "leave";

/** What one module does about one resource. Modules that share a resource each have a step for it. */
export interface Step {
  id: ClaimId;
  /** A step that changes only the ledger is never shown, and may have its id here. */
  resource: Resource | ClaimId;
  module: string;
  verdict: Verdict;
  /** The decision that lets it overwrite something found or drifted. */
  override?: "take" | "force" | "revert";
  /** The fingerprint of what it overwrites, where the module's own packages or accounts brought that. */
  brought?: string;
  /** What the ledger holds afterwards. Absent if the module gives up the claim. */
  record?: ClaimRecord;
  /** The modules that still claim what this one gives up. */
  heirs?: string[];
  /** None where only the ledger changes. */
  operation?: Operation;
  /** Modules without whose steps this one cannot be taken. */
  with?: string[];
  /** It is stored before the intent opens, in a file of its own. */
  backup?: Backup;
  /** Where a stored original goes, since it is not given back. */
  abandons?: string;
  /** It starts again something that should be running, and that has gone down by itself. */
  down?: boolean;
  /** It takes away a key or a membership that was there first. */
  revokes?: boolean;
  /** What the ledger's `revoked` has for it afterwards. False drops what it has. */
  revoked?: Revoked | false;
  /** It gives up the claim, but the thing stays on the machine as it was declared. */
  staying?: Staying;
  /** Its drift came back so often that we no longer revert it. */
  contested?: boolean;
  sensitive?: boolean;
  knownAfterApply?: boolean;
  /** It needs the real systemd or Docker, which `--root` never touches. */
  skipped?: boolean;
}

export interface Staying {
  what: string;
  because: string;
}

/** A copy of someone else's bytes: an original, an edit that is forced over, or an original that cannot be restored. */
interface Backup {
  shelf: "originals" | "saved" | "abandoned";
  path: string;
  bytes: Bytes;
}

export type Operation =
  | PathOperation
  | ArtifactOperation
  | PartOperation
  | PermissionOperation
  | RunOperation
  | ContainerOperation
  | SettingOperation;

export interface PathOperation {
  type: "path";
  path: string;
  before: Node;
  after: Node;
  validate?: Argv[];
}

export interface PartOperation {
  type: "part";
  path: string;
  format: Syntax;
  /** The syntax that the part was recorded in, if that is another. Its original text is put back first, in that one. */
  formerFormat?: Syntax;
  part: Part;
  /** Its text is written anew, although its value stays the same. */
  moves?: boolean;
  /** The name to show, if the part is an authorized key. */
  name?: string;
  edit: "put" | "drop" | "adopt" | "restore" | "forget";
  /** Whether the part was ours before this step. */
  wasOurs: boolean;
  /** What it replaces is a secret of ours, which must not be remembered as the original. */
  stays?: boolean;
  /** Each is undefined where the part is absent. */
  before?: Value;
  after?: Value;
  /** The file is not world-readable, so its values are not shown. */
  private?: boolean;
  /** Those of every module that edits the file. */
  validate?: Argv[];
  /** We made the file, and nothing will be left in it. */
  removesFile?: boolean;
  /** For the file, if it has to be made. */
  access?: Access;
  /** Set if a path step writes the file. The edit then starts from these bytes. */
  from?: { bytes?: Bytes };
}

export interface RunOperation {
  type: "run";
  target: Target;
  running: boolean;
}

export interface ContainerOperation {
  type: "container";
  step: ContainerStep;
  /** The fields that differ, and the settings that a take would lose. */
  fields: string[];
  lost?: string[];
}

export const pathId = (path: string): ClaimId => addressOf("path", path);
export const runId = (service: string): ClaimId => addressOf("run", service);
export const containerId = (name: string): Address<"container"> => addressOf("container", name);

/** False if it changes only the ledger. */
export function altersMachine({ operation }: Step): boolean {
  if (operation?.type !== "part") return operation !== undefined;
  return operation.from === undefined && altersPart(operation);
}

export function altersPart({ before, after, moves }: PartOperation): boolean {
  return moves === true || !sameValue(before, after);
}

/** The file that the step changes, with every link resolved. */
export function placeOf({ operation }: Step): string | undefined {
  return operation && "path" in operation ? operation.path : undefined;
}

/** It would overwrite what someone else put there, and nobody has said that it may. */
export function needsOverride({ verdict, override }: Step): boolean {
  return (verdict === "found" || verdict === "drift") && override === undefined;
}

/** The operations of one type, once each, however many modules share them. */
export function operationsOf<T extends Operation["type"]>(
  steps: Iterable<Step>,
  type: T,
): Extract<Operation, { type: T }>[] {
  const byId = new Map<string, Extract<Operation, { type: T }>>();
  const isWanted = (operation?: Operation): operation is Extract<Operation, { type: T }> =>
    operation?.type === type;
  for (const { id, operation, skipped } of steps)
    if (isWanted(operation) && !skipped) byId.set(id, operation);
  return [...byId.values()];
}
