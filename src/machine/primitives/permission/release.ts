// Gives permissions back, and passes a file between being owned whole and being owned by its permissions.
import { addressOf } from "#model/address.ts";
import { recordAt } from "#model/ledger.ts";
import {
  PERMISSION_FIELDS,
  permissionId,
  permissionOf,
  SET_ID_BITS,
  type PermissionRecord,
} from "#model/permission.ts";
import { pathId, type Step } from "#model/step.ts";
import type { PlanDraft } from "../draft.ts";
import type { Unedited } from "../path/judge.ts";
import { nodeAt } from "../path/layout.ts";
import { describePermission } from "./index.ts";
import type { PlacedPermission } from "./judge.ts";

/** A file that was owned whole gets its original back with the declared permissions. If it has none, it stays. */
export function keepForPermissions(
  { claim, file, value }: PlacedPermission,
  released: readonly Step[] = [],
): void {
  for (const step of released) {
    const { operation } = step;
    step.with = [...(step.with ?? []), claim.origin.module];
    if (operation?.type !== "path") continue;
    if (operation.after.type === "file")
      step.operation = {
        ...operation,
        after: { ...operation.after, [PERMISSION_FIELDS[claim.field]]: value },
      };
    else if (operation.after.type === "absent") {
      const staying = { what: `the contents of ${file}`, because: "its mode or owner is still declared" };
      Object.assign(step, { verdict: "leave", operation: undefined, staying });
    }
  }
}

/** If a file is now claimed whole, its entry in `unedited` gets the original permissions. */
export function releasePermissions(draft: PlanDraft, unedited: Map<string, Unedited>): void {
  for (const lapsed of draft.lapsed("permission"))
    draft.attempt(lapsed.owners, () => {
      const { file, field, original } = lapsed.record;
      const resource = addressOf("file", file);
      const heirs = [...draft.claimantsOf(pathId(file))];
      if (lapsed.stays) return draft.letGo(lapsed, { resource, verdict: "leave" });
      if (heirs.length === 0) return draft.letGo(lapsed, { resource, ...releaseOf(draft, lapsed.record) });
      const { node = nodeAt(draft.input.observation.disk, file), modules = [] } = unedited.get(file) ?? {};
      const former = node.type === "file" &&
        original !== undefined && { [PERMISSION_FIELDS[field]]: original };
      unedited.set(file, { node: { ...node, ...former }, modules: [...modules, ...lapsed.owners] });
      return draft.letGo(lapsed, { resource, verdict: "leave", with: heirs });
    });
}

function releaseOf(draft: PlanDraft, record: PermissionRecord): Pick<Step, "verdict" | "operation"> {
  const { disk, imagined } = draft.input.observation;
  const { file, field, wrote, original } = record;
  const now = imagined
    ? wrote
    : disk.place(file) === file
      ? permissionOf(disk.outline(file), field)
      : undefined;
  if (now === undefined || original === undefined) return { verdict: "leave" };
  const after = field === "mode" ? safeMode(draft, file, original) : original;
  if (now === after) return { verdict: "leave" };
  if (now === wrote)
    return { verdict: "giveBack", operation: { type: "permission", file, field, before: now, after } };
  draft.warn(
    `${describePermission(record)} is no longer declared, and is left as it is because someone has changed it`,
  );
  return { verdict: "leave" };
}

/** A user who was given the file may have rewritten it, so it must not come to run as its former owner. */
function safeMode(draft: PlanDraft, file: string, mode: number): number {
  const owner = recordAt(draft.input.ledger, "permission", permissionId(file, "owner"));
  if (!(mode & SET_ID_BITS) || !owner || owner.wrote === 0 || owner.wrote === owner.original) return mode;
  draft.warn(`${file} does not get its setuid or setgid bit back, since another user has owned it`);
  return mode & ~SET_ID_BITS;
}
