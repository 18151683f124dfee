import type { ArtifactClaim } from "./artifact.ts";
import type { Bytes } from "./bytes.ts";
import type { Consumer } from "./consumer.ts";
import type { ContainerSpec } from "./container.ts";
import type { Diagnostic } from "./diagnostic.ts";
import { groupBy } from "./group-by.ts";
import { oncePer } from "./once.ts";
import type { Syntax, KeySpelling, Part } from "./part.ts";
import type { PermissionClaim } from "./permission.ts";
import type { NamedProgram } from "./program.ts";
import type { Obstacle } from "./reason.ts";
import type { Setting } from "./setting.ts";
import type { Value } from "./value.ts";

/** A program and its arguments. Nothing passes through a shell. */
export type Argv = string[];

/** Where an entry is written. It is for messages, and nothing that is stored depends on it. */
export interface EntryPlace {
  module: string;
  /** The way to the entry inside the module's document or its recipe's, such as `["spec", "files", 3]`. */
  pointer: (string | number)[];
  /** The item of its loop, and the recipe that it is in along with the use of that. */
  via?: { item?: string; recipe?: string; use?: EntryPlace };
}

export interface Origin extends EntryPlace {
  /** The entry read a secret, so neither its values nor its commands' output may be shown. */
  sensitive: boolean;
  /** The entry read a generated secret that is due but not made yet, as in a plan. */
  knownAfterApply?: boolean;
}

/** A field that is not given stays as found, or gets the default. An owner or a group is a name or an id. */
export interface Permissions {
  mode?: number;
  owner?: string | number;
  group?: string | number;
}

export type DesiredNode =
  | ({ type: "file"; bytes: Bytes; validate?: Argv; executable?: boolean } & Permissions)
  | ({ type: "directory" } & Permissions)
  | { type: "link"; target: string }
  | { type: "absent" };

export interface PathClaim {
  primitive: "path";
  origin: Origin;
  /** Absolute and normalised. */
  path: string;
  desired: DesiredNode;
}

export interface PartClaim {
  primitive: "part";
  origin: Origin;
  path: string;
  format: Syntax;
  /** The edit names a dialect, or the very format, so a value that was written in another is to be written again. */
  isSyntaxNamed?: boolean;
  part: Part;
  /** A key's value, a block's text, `true` for an item or a line, or the lines that a pattern is to match. */
  value: Value;
  validate?: Argv;
  /** For the file, if we have to create it. */
  permissions?: Permissions;
  /** Set for a line of an authorized key. A `rival` line gives the key other options, so it must be removed. */
  authorizedKey?: { name: string; rival?: "found" | "drift"; isNew?: boolean };
}

/** A key that must be absent. Only the file itself can tell which path a dotted spelling means. */
export interface RemovalClaim extends Omit<PartClaim, "primitive" | "part" | "value"> {
  primitive: "removal";
  key: KeySpelling;
}

/** Becomes links once the unit's `[Install]` section has been read from the machine. */
export interface InstallClaim {
  primitive: "install";
  origin: Origin;
  unit: string;
  enabled?: boolean;
  masked?: boolean;
}

export interface RunClaim {
  primitive: "run";
  origin: Origin;
  service: string;
  running: boolean;
}

export interface ContainerClaim {
  primitive: "container";
  origin: Origin;
  spec: ContainerSpec;
}

export interface SettingClaim {
  primitive: "setting";
  origin: Origin;
  setting: Setting;
  /** Undefined for a thing that must be absent. */
  value: string | undefined;
  /** For an account, if we have to make it. */
  system?: boolean;
}

export type Claim =
  | PathClaim
  | ArtifactClaim
  | PartClaim
  | RemovalClaim
  | PermissionClaim
  | InstallClaim
  | RunClaim
  | ContainerClaim
  | SettingClaim;

export type ClaimOn<P extends Claim["primitive"]> = Extract<Claim, { primitive: P }>;

export function permissionsOfClaim(claim: Claim): Permissions {
  if (claim.primitive !== "path") return ("permissions" in claim && claim.permissions) || {};
  return claim.desired.type === "file" || claim.desired.type === "directory" ? claim.desired : {};
}

/** The group that a claim puts a user into. */
export function groupNamedBy({ setting, value }: SettingClaim): string | undefined {
  if (setting.field === "groups") return setting.item;
  return setting.field === "primaryGroup" ? value : undefined;
}

/** A module after rendering and lowering: plain values, as claims on a few primitives. */
export interface LoweredModule {
  name: string;
  /** Declared and implied. May name a module that does not exist, which blocks this one. */
  needs: string[];
  onFound: "hold" | "take";
  onDrift: "report" | "revert";
  claims: Claim[];
  /** Why it cannot be applied whatever the machine looks like, such as a missing secret. */
  blocked?: Obstacle;
  /** The values that its templates read, by name. Holds secrets. */
  readings: Record<string, unknown>;
  /** For a module with loops, conditions or recipes: all that it expands to, in no order of theirs. Holds secrets. */
  expansion?: string[];
}

/** What one machine should be. */
export interface Revision {
  /** Each after those that it needs, otherwise by name. */
  modules: LoweredModule[];
  /** One for each target, in the order of the modules, services before containers. */
  consumers: Consumer[];
  /** The modules whose `when` does not hold here. */
  leftOut?: string[];
  /** The user's own. */
  programs?: NamedProgram[];
  warnings: Diagnostic[];
}

export const allClaims = oncePer(({ modules }: Revision): readonly Claim[] =>
  modules.flatMap(({ claims }) => claims),
);

const claimsByPrimitive = oncePer((revision: Revision) =>
  groupBy(allClaims(revision), ({ primitive }) => primitive),
);

export function claimsOn<P extends Claim["primitive"]>(
  revision: Revision,
  primitive: P,
): readonly ClaimOn<P>[] {
  return (claimsByPrimitive(revision).get(primitive) ?? []) as ClaimOn<P>[];
}
