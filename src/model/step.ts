import type { Bytes } from "./bytes.ts";
import type { Argv } from "./claim.ts";
import type { ContainerStep } from "./container.ts";
import type { ClaimRecord } from "./ledger.ts";
import type { Access, Node } from "./node.ts";
import type { FormatName, Part } from "./part.ts";
import type { Value } from "./value.ts";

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
  id: string;
  module: string;
  verdict: Verdict;
  /** What lets it overwrite something found or drifted. */
  override?: "take" | "force" | "revert";
  /** What the ledger holds afterwards. None where the module lets go. */
  record?: ClaimRecord;
  /** Where it lets go of something that others still claim. */
  heirs?: string[];
  /** None where only the ledger changes. */
  operation?: Operation;
  /** Modules without whose steps this one cannot be taken. */
  with?: string[];
  /** Contents to store first, so that a release can give them back. */
  original?: Bytes;
  sensitive?: boolean;
  knownAfterApply?: boolean;
  /** It needs the real systemd or Docker, which `--root` never touches. */
  skipped?: boolean;
}

export type Operation = PathOperation | PartOperation | RunOperation | ContainerOperation;

export interface PathOperation {
  type: "path";
  path: string;
  before: Node;
  after: Node;
  validate?: Argv;
}

export interface PartOperation {
  type: "part";
  path: string;
  format: FormatName;
  part: Part;
  edit: "put" | "drop" | "adopt" | "restore" | "forget";
  /** Whether the part was ours before this step. */
  wasOurs: boolean;
  /** Each is undefined where the part is absent. */
  before?: Value;
  after?: Value;
  /** The file is not world-readable, so its values are not shown. */
  private?: boolean;
  validate?: Argv;
  /** For the file, if it has to be made. */
  access?: Access;
  /** The file's bytes come from a path step, which left these for the edit to start from. */
  from?: { bytes?: Bytes };
}

export interface RunOperation {
  type: "run";
  target: string;
  running: boolean;
}

export interface ContainerOperation {
  type: "container";
  step: ContainerStep;
  /** The fields that differ, and the settings that a take would lose. */
  fields: string[];
  lost?: string[];
}

export const pathId = (path: string): string => `path:${path}`;
export const runId = (service: string): string => `run:${service}`;
export const containerId = (name: string): string => `container:${name}`;

/** Whether the step alters the machine, and not only the ledger. */
export function altersMachine({ operation }: Step): boolean {
  if (operation?.type !== "part") return operation !== undefined;
  return operation.from === undefined && operation.edit !== "adopt" && operation.edit !== "forget";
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
