import type { PermissionOperation, PermissionRecord } from "#model/permission.ts";
import { WAS_FIRST, type Primitive } from "../primitive.ts";

/** Permissions are judged along with the paths, since a file can pass from the one sort of claim to the other. */
export const permissionPrimitive: Primitive<PermissionOperation, PermissionRecord> = {
  describe: describePermission,
  overwritten: ({ field, before }, { sensitive }) => ({
    isPart: true,
    was: sensitive || before === undefined ? undefined : spellPermission(field, before),
  }),
  staying: (record) =>
    record.wrote === record.original ? { what: describePermission(record), because: WAS_FIRST } : undefined,
};

export function describePermission({ file, field }: Pick<PermissionRecord, "file" | "field">): string {
  return `the ${field} of ${file}`;
}

function spellPermission(field: PermissionRecord["field"], value: number): string {
  return field === "mode" ? value.toString(8).padStart(4, "0") : String(value);
}
