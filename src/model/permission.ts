// A file's mode, owner or group, owned without its contents. The place is called `file` and not `path`, since all that has
// a `path` counts as a write that readers must load.
import { addressOf, type ClaimId } from "./address.ts";
import type { Origin, Permissions } from "./claim.ts";
import type { Access } from "./node.ts";

/** Each field, and its name in a node. */
export const PERMISSION_FIELDS = { mode: "mode", owner: "uid", group: "gid" } as const;

export type PermissionField = keyof typeof PERMISSION_FIELDS;

export const SET_ID_BITS = 0o6000;

export interface PermissionClaim {
  primitive: "permission";
  origin: Origin;
  path: string;
  field: PermissionField;
  /** It has only that field. */
  permissions: Permissions;
}

export interface PermissionRecord {
  primitive: "permission";
  file: string;
  field: PermissionField;
  wrote: number;
  /** Absent where the file came in the same run. */
  original?: number;
  sensitive?: boolean;
}

export interface PermissionOperation {
  type: "permission";
  file: string;
  field: PermissionField;
  /** Undefined where the file has yet to come. */
  before: number | undefined;
  after: number;
}

export function permissionId(file: string, field: PermissionField): ClaimId {
  return addressOf("permission", `${file}#${field}`);
}

/** Undefined unless it is a file. */
export function permissionOf(
  node: ({ type: string } & Partial<Access>) | undefined,
  field: PermissionField,
): number | undefined {
  return node?.type === "file" ? node[PERMISSION_FIELDS[field]] : undefined;
}
