import { addressOf, hasType } from "#model/address.ts";
import { targetOf } from "#model/consumer.ts";
import { Failure } from "#model/diagnostic.ts";
import type { Disk } from "#model/disk.ts";
import { recordAt } from "#model/ledger.ts";
import { isWithin } from "#model/paths.ts";
import {
  PERMISSION_FIELDS,
  permissionId,
  permissionOf,
  SET_ID_BITS,
  type PermissionClaim,
  type PermissionRecord,
} from "#model/permission.ts";
import { altersMachine, pathId, placeOf, type Step } from "#model/step.ts";
import type { PlanDraft } from "../draft.ts";
import { accessOf } from "../path/access.ts";
import { changedAt } from "../path/layout.ts";
import { describePermission } from "./index.ts";

export interface PlacedPermission {
  claim: PermissionClaim;
  file: string;
  value: number;
}

/** A link is followed, as chmod follows it. An owner that we may not or cannot give is left out. */
export function placePermissions(draft: PlanDraft, layout: Disk): PlacedPermission[] {
  const values = new Map<string, number>();
  return draft.claimsOn("permission").flatMap((claim) => {
    const { path, field, origin } = claim;
    const placed = draft.attempt([origin.module], (): PlacedPermission[] => {
      const file = layout.follow(path);
      const id = permissionId(file, field);
      const value = accessOf(draft, claim, claim.permissions, 0)[PERMISSION_FIELDS[field]];
      const [owner] = draft.claimantsOf(pathId(file));
      if (owner !== undefined)
        throw new Failure("Conflict", `${path} is ${file}, which module ${owner} owns whole`);
      if (value === undefined) return [];
      if ((values.get(id) ?? value) !== value)
        throw new Failure(
          "Conflict",
          `${describePermission({ file, field })} is declared in two ways, through a link`,
        );
      values.set(id, value);
      return draft.claim(id, origin.module) ? [{ claim, file, value }] : [];
    });
    return placed ?? [];
  });
}

/** `released` has the steps that give whole files back, by place. Call it once the files and edits have their steps. */
export function judgePermission(
  draft: PlanDraft,
  placed: PlacedPermission,
  released: readonly Step[] = [],
): void {
  const { ledger, observation, underway } = draft.input;
  const { claim, file, value } = placed;
  const { origin, field, path } = claim;
  const id = permissionId(file, field);
  if (underway.has(id)) return;
  const known = recordAt(ledger, "permission", id);
  const comingBack = released[0]?.operation;
  const there = comingBack?.type === "path" ? comingBack.after : observation.disk.outline(file);
  if (there.type !== "file" && there.type !== "absent") {
    const what = there.type === "directory" ? "a folder; declare it in directories" : "not a regular file";
    throw new Failure("Unmanageable", `${path} is ${what}`);
  }
  const before = observation.imagined ? known?.wrote : permissionOf(there, field);
  const isMade = isWrittenBy(draft, file);
  const willExist = draft.declaredDisk().outline(file).type === "file" || observation.imagined || isMade;
  if (!willExist && !mayCome(draft, claim)) return;
  if (field !== "mode" && before !== value) requireModeDeclared(draft, placed);

  const wasWhole = released.length > 0;
  const first = wasWhole ? permissionOf(recordAt(ledger, "path", pathId(file))?.original, field) : undefined;
  const record: PermissionRecord = {
    primitive: "permission",
    file,
    field,
    wrote: value,
    original: known ? known.original : (first ?? before),
  };
  if (origin.sensitive) record.sensitive = true;
  const asDeclared = before === value;
  draft.propose(origin, {
    id,
    resource: addressOf("file", path),
    facts: {
      ours: known !== undefined,
      exists: before !== undefined && !wasWhole,
      asDeclared,
      asWeLeft: before === undefined || before === known?.wrote,
    },
    record,
    // A new version of a download comes with permissions of its own.
    operation: asDeclared && !isMade ? undefined : { type: "permission", file, field, before, after: value },
    with: wasWhole ? released.map(({ module }) => module) : undefined,
    driftedAt: () => changedAt(observation.disk, file),
  });
}

/** Whether a step of another sort than a file or an edit puts something at the place, or around it. */
function isWrittenBy({ steps }: PlanDraft, file: string): boolean {
  return steps.some((step) => {
    const place = step.record && altersMachine(step) ? placeOf(step) : undefined;
    return (
      place !== undefined && !["path", "part"].includes(step.operation?.type ?? "") && isWithin(file, place)
    );
  });
}

/** Throws unless a package, an account or a command may bring the missing file. False if `--root` skips that. */
function mayCome(draft: PlanDraft, { path, origin: { module } }: PermissionClaim): boolean {
  const { revision, observation } = draft.input;
  const modules = [module, ...(revision.modules.find(({ name }) => name === module)?.needs ?? [])];
  const commands = draft.steps.filter(
    (step) =>
      modules.includes(step.module) && hasType(step.id, "command") && step.record && altersMachine(step),
  );
  const isAwaited = draft.awaited.has(module);
  // A skipped package is the likelier source of the file, unless a command says that it writes it.
  const writes = (id: string): boolean =>
    revision.consumers.some(
      (each) => targetOf(each) === id && each.task?.writes?.some((own) => isWithin(path, own)),
    );
  if (
    commands.some(({ id, skipped }) => !skipped && (!isAwaited || writes(id))) ||
    (observation.live && isAwaited)
  )
    return true;
  if (commands.length === 0 && !isAwaited)
    throw new Failure(
      "MissingFile",
      `${path} has only its mode or owner declared, and will not be there; give it contents, or declare what brings it`,
    );
  draft.warn(`the mode and owner of ${path} are not set, since nothing brings it under --root`);
  return false;
}

/** To keep the bit would let the program run as its new owner, and to drop it would be a change that nobody declared. */
function requireModeDeclared(draft: PlanDraft, { claim, file }: PlacedPermission): void {
  const { mode = 0 } = draft.input.observation.disk.outline(file);
  if (mode & SET_ID_BITS && draft.claimantsOf(permissionId(file, "mode")).length === 0)
    throw new Failure(
      "Unmanageable",
      `${claim.path} is setuid or setgid, so its ${claim.field} can change only with a declared mode`,
    );
}
