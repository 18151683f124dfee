import { editInstead, isWellKnownShared } from "#config/render/index.ts";
import type { ClaimId, Resource } from "#model/address.ts";
import type { PathClaim } from "#model/claim.ts";
import { Failure } from "#model/diagnostic.ts";
import type { Disk } from "#model/disk.ts";
import { recordAt, recordsOn, type PathRecord } from "#model/ledger.ts";
import {
  ABSENT,
  isPrivate,
  isWorldReadable,
  satisfies,
  SET_GROUP_ID,
  stampOf,
  type Node,
  type Stamp,
} from "#model/node.ts";
import { ancestorsOf } from "#model/paths.ts";
import { pathId, type Step } from "#model/step.ts";
import { sameValue } from "#model/value.ts";
import { bootOfPlace } from "../disk/boot.ts";
import type { PlanDraft } from "../draft.ts";
import { accessOf, defaultFileMode, FOLDER_MODE, warnIfExposed } from "./access.ts";
import { generatorBehindLink, generatorInHeader } from "./generators.ts";
import { changedAt, nodeAt } from "./layout.ts";

export interface PlacedClaim {
  claim: PathClaim;
  place: string;
  id: ClaimId;
  /** For a folder: whether `mkdir` would give it the setgid bit of the folder above. */
  inheritsGroup?: boolean;
  /** It has appeared in a folder that was exclusive already. So it is drift, and no original to give back. */
  isIntruder?: boolean;
}

/** A file that was edited and is now claimed whole: what it is without our parts, and who owned those. */
export interface Unedited {
  node: Node;
  modules: string[];
}

/** Resolves each claim's path. Two paths that lead to one place must declare the same thing. */
export function placePaths(draft: PlanDraft, layout: Disk, claims: readonly PathClaim[]): PlacedClaim[] {
  const first = new Map<string, PathClaim>();
  const placed: PlacedClaim[] = [];
  for (const claim of claims) {
    const { path, desired, origin } = claim;
    // A folder that someone has moved, leaving a link, is still the folder.
    const resolve = (): string => (desired.type === "directory" ? layout.follow(path) : layout.place(path));
    const place = draft.attempt([origin.module], resolve);
    if (place === undefined) continue;
    const other = first.get(place);
    if (other === undefined) first.set(place, claim);
    else if (!sameValue({ ...other.desired, validate: undefined }, { ...desired, validate: undefined })) {
      const message =
        `${other.path} of module ${other.origin.module} and ${path} of module ${origin.module} ` +
        `are both ${place} on this machine, and differ`;
      for (const module of [other.origin.module, origin.module]) draft.block(module, "Conflict", message);
    }
    const id = pathId(place);
    if (draft.claim(id, origin.module)) placed.push({ claim, place, id });
  }
  const isSetgid = (folder: string): boolean | undefined => {
    const { desired } = first.get(folder) ?? {};
    const node = desired?.type === "directory" && desired.mode !== undefined ? desired : layout.node(folder);
    return node.type === "directory" ? ((node.mode ?? 0) & SET_GROUP_ID) !== 0 : undefined;
  };
  for (const each of placed.filter(({ claim }) => claim.desired.type === "directory"))
    each.inheritsGroup = [...ancestorsOf(each.place)].map(isSetgid).find((bit) => bit !== undefined);
  return placed;
}

export function judgePath(
  draft: PlanDraft,
  { claim, place, id, inheritsGroup, isIntruder }: PlacedClaim,
  unedited: Unedited | undefined,
): void {
  const { ledger, observation, fingerprint } = draft.input;
  const known = recordAt(ledger, "path", id);
  const there = nodeAt(
    observation.disk,
    place,
    claim.desired.type === "file" ? claim.desired.bytes : undefined,
  );
  if (there.type === "other") throw new Failure("Unmanageable", `${claim.path} is ${there.what}`);

  const theirs =
    unedited?.node ??
    (isIntruder || (ledger.folders.has(place) && there.type === "directory") ? ABSENT : there);
  // A folder inherits the bit only when it is made.
  const inherited = inheritsGroup
    ? SET_GROUP_ID & (known && "mode" in known.wrote ? known.wrote.mode : SET_GROUP_ID)
    : 0;
  const declared = declaredNode(draft, claim, known ? (known.original ?? known.wrote) : theirs, inherited);
  const after = withFormerOwner(declared, known, observation.disk.self);
  const asDeclared = satisfies(there, after);
  const boot = bootOfPlace(observation, place);
  const asWeLeft = !asDeclared && known !== undefined && isAsLeft(stampOf(there, fingerprint), known, boot);
  const holdsOurSecret = claim.origin.sensitive && asDeclared && unedited === undefined;
  const original = known ? known.original : holdsOurSecret ? undefined : stampOf(theirs, fingerprint);
  const sensitive = claim.origin.sensitive || undefined;
  const record: PathRecord = {
    primitive: "path",
    path: place,
    original,
    wrote: stampOf(declared, fingerprint),
    boot,
  };
  const validate =
    claim.desired.type === "file" && claim.desired.validate ? [claim.desired.validate] : undefined;

  const step = draft.propose(claim.origin, {
    id,
    resource: resourceOf(claim.path, after, there),
    facts: {
      ours: known !== undefined || isIntruder === true,
      exists: theirs.type !== "absent",
      asDeclared,
      asWeLeft,
    },
    record: sensitive ? { ...record, sensitive } : record,
    operation: asDeclared ? undefined : { type: "path", path: place, before: there, after, validate },
    with: unedited?.modules,
    driftedAt: () => changedAt(observation.disk, place),
  });
  if (step === undefined) return;
  if (isIntruder) delete step.record;
  // The file that it replaces still has the parts that were edited into it.
  if (unedited && recordsOn(ledger, "part").some((part) => part.path === place && part.sensitive))
    step.sensitive = true;
  if (!known && original && theirs.type === "file") {
    step.backup = { shelf: "originals", path: place, bytes: theirs.bytes };
  } else if (step.verdict === "drift" && there.type === "file") {
    step.backup = { shelf: "saved", path: place, bytes: there.bytes };
  }
  if (claim.desired.type === "file" && after.type === "file") {
    if (claim.desired.mode === undefined) warnIfExposed(draft, claim.path, claim.origin, after.mode);
    warnIfShared(draft, claim, step, there);
  }
}

/** Whether the path is as we left it, or as a boot leaves it: cleared, or a folder that Docker made for a bind mount. */
function isAsLeft(there: Stamp, known: PathRecord, boot: string | undefined): boolean {
  if (satisfies(there, known.wrote)) return true;
  if (boot === undefined || boot === known.boot) return false;
  return there.type === "absent" || there.type === "directory" || satisfies(there, known.original ?? ABSENT);
}

export function resourceOf(path: string, after: Node | Stamp, before: Node | Stamp): Resource {
  const { type } = after.type === "absent" ? before : after;
  return `${type === "directory" || type === "link" ? type : "file"}:${path}`;
}

function declaredNode(
  draft: PlanDraft,
  { path, desired, origin }: PathClaim,
  found: Node | Stamp,
  inherited: number,
): Node {
  if (desired.type === "link" || desired.type === "absent") return desired;
  const usual = desired.type === "file" ? defaultFileMode(origin) : FOLDER_MODE | inherited;
  const access = accessOf(
    draft,
    { path, origin },
    desired,
    found.type === desired.type && "mode" in found ? found.mode : usual,
  );
  if (desired.type === "file" && desired.executable !== undefined)
    access.mode = desired.executable ? access.mode | ((access.mode & 0o444) >> 2) : access.mode & ~0o111;
  return desired.type === "file"
    ? { type: "file", bytes: desired.bytes, ...access }
    : { type: "directory", ...access };
}

/** An owner or a group that is no longer declared goes back to what it was. */
function withFormerOwner(declared: Node, known: PathRecord | undefined, self: number): Node {
  if (!known || !("mode" in declared) || !("mode" in known.wrote)) return declared;
  if (known.wrote.uid === declared.uid && known.wrote.gid === declared.gid) return declared;
  const former = known.original && "mode" in known.original ? known.original : { uid: self, gid: 0 };
  return {
    ...declared,
    uid: declared.uid ?? (known.wrote.uid === undefined ? undefined : former.uid),
    gid: declared.gid ?? (known.wrote.gid === undefined ? undefined : former.gid),
  };
}

function warnIfShared(
  draft: PlanDraft,
  { path, desired, origin }: PathClaim,
  { verdict }: Step,
  there: Node,
): void {
  if (desired.type !== "file" || !["found", "adopt", "drift"].includes(verdict) || isWellKnownShared(path))
    return;
  const behindLink =
    there.type === "link" ? generatorBehindLink(draft.input.observation.disk, path) : undefined;
  const generator = behindLink ?? generatorInHeader(there);
  if (generator === undefined) return;
  const evidence = behindLink ? "it is a link into /run" : "its header says so";
  draft.warn(
    `module ${origin.module} owns the whole of ${path}, which ${generator} also writes (${evidence})`,
    editInstead(
      path,
      origin.sensitive || isPrivate(there) || !isWorldReadable(desired.mode ?? 0o644)
        ? undefined
        : desired.bytes,
    ),
  );
}
