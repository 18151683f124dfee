import type { Edited } from "#formats/index.ts";
import type { ClaimId } from "#model/address.ts";
import type { Argv, PartClaim, RemovalClaim } from "#model/claim.ts";
import { distinctBy } from "#model/distinct.ts";
import type { Fingerprinter } from "#model/fingerprint.ts";
import { recordAt, type PartRecord } from "#model/ledger.ts";
import { bytesOf, isPrivate, isWorldReadable, type Node } from "#model/node.ts";
import type { Part } from "#model/part.ts";
import { altersMachine, operationsOf, type PartOperation, type Step } from "#model/step.ts";
import { canonicalJson, sameValue, type Value } from "#model/value.ts";
import { withBytes } from "../disk/after.ts";
import { bootOfPlace } from "../disk/boot.ts";
import { editFile, openFile, partStamp } from "../disk/shared-edit.ts";
import type { Lapsed, PlanDraft } from "../draft.ts";
import { accessOf, defaultFileMode, warnIfExposed } from "../path/access.ts";
import { changedAt } from "../path/layout.ts";
import { formerReading } from "./former-syntax.ts";
import { revokeKeys } from "./keys/revocation.ts";
import { isKeyFile, type LapsedKey } from "./keys/revoked-keys.ts";
import { holdsIn, Neighbours } from "./neighbours.ts";
import { originalOf, releaseParts } from "./release.ts";

export interface DesiredPart {
  id: ClaimId;
  claim: PartClaim | RemovalClaim;
  part: Part;
  /** Undefined for a key that must be absent. */
  value: Value | undefined;
}

export interface SharedPlace {
  place: string;
  /** What the edits start from: the file, or the original that `givenBack` puts in its place. */
  node: Node;
  givenBack: Step[];
}

type PartStep = Step & { operation: PartOperation };

/** Judges each part of one file, and tries the edits, so that one which cannot be made blocks its module now. */
export function judgeParts(
  draft: PlanDraft,
  shared: SharedPlace,
  parts: readonly DesiredPart[],
  lapsed: readonly Lapsed<PartRecord>[],
  keys: readonly LapsedKey[],
): void {
  const revoked = revokeKeys(draft, shared, lapsed, keys);
  const released = releaseParts(draft, shared, revoked.others);
  const givenBack = new Set(released.flatMap(({ id, verdict }) => (verdict === "giveBack" ? id : [])));
  const leaving = revoked.others.flatMap(({ id, record }) => (givenBack.has(id) ? record : []));
  const among = new Neighbours(draft, shared, parts, leaving);
  const steps = [
    ...revoked.steps,
    ...released,
    ...parts.flatMap(
      (desired) =>
        draft.attempt([desired.claim.origin.module], () => judgePart(draft, shared, desired, among)) ?? [],
    ),
  ].filter((step): step is PartStep => step.operation?.type === "part" && step.operation.edit !== "forget");
  if (steps.length === 0) return;

  const validate = distinctBy(
    parts.flatMap(({ claim }) => (claim.validate ? [claim.validate] : [])),
    canonicalJson,
  );
  const { bytes } = tryEdits(draft, shared, steps);
  among.refuseDisturbing(bytes, steps);
  for (const step of steps) {
    const { format, part } = step.record?.primitive === "part" ? step.record : step.operation;
    readBack(step, openFile(shared.place, format, bytes).read(part), draft.input.fingerprint);
    if (bytes === undefined) step.operation.removesFile = true;
    if (validate.length > 0 && altersMachine(step)) step.operation.validate = validate;
  }
  if (shared.givenBack.length > 0) joinGiveBack(shared, steps, bytes, validate);
}

function judgePart(
  draft: PlanDraft,
  { place, node }: SharedPlace,
  desired: DesiredPart,
  among: Neighbours,
): Step | undefined {
  const { ledger, fingerprint, observation } = draft.input;
  const { id, claim, value } = desired;
  const { origin, authorizedKey } = claim;
  const known = recordAt(ledger, "part", id);
  const part = among.partOf(desired, known);
  const former = formerReading(draft, node, desired, known);
  const format = former?.stays ? former.format : claim.format;
  const file = openFile(claim.path, format, bytesOf(node));
  const before = file.read(part);
  const isThere = former?.stays === true || holdsIn(file, part, value);
  const inherited = known ? undefined : among.inherited(desired, part);
  const asDeclared = isThere && inherited?.holds !== false;
  // Someone's edit of our own line is not an original, and must not come back on release.
  const isOursChanged = authorizedKey?.rival === "drift";
  const stays = (known ? known.stays : isOursChanged || (asDeclared && origin.sensitive)) || undefined;
  const wrote = partStamp(before, fingerprint);
  const boot = bootOfPlace(observation, place);
  const record: PartRecord = {
    primitive: "part",
    path: place,
    format,
    part: recorded(desired.part),
    wrote,
    stays,
    boot,
  };
  const placement = "path" in desired.part || part.type === "match" ? undefined : desired.part.place;
  if (placement) record.placed = fingerprint.value({ ...placement });
  if (origin.sensitive) record.sensitive = true;
  if (authorizedKey && !isKeyFile(place)) record.isKey = true;
  if (authorizedKey?.isNew) record.isNewKey = true;

  const editIfOtherwise = value === undefined ? "drop" : "put";
  const operation: PartOperation = {
    type: "part",
    path: place,
    format,
    part,
    name: authorizedKey?.name,
    edit: asDeclared ? "adopt" : editIfOtherwise,
    wasOurs: known !== undefined,
    stays,
    before,
    after: asDeclared ? before : value,
    ...accessFor(draft, claim, node),
  };
  if (former && !asDeclared) operation.formerFormat = former.format;
  if (!asDeclared && sameValue(before, value)) operation.moves = true;
  // A stamp does not tell where a line stands. If its declared place is the same, someone else has moved it.
  const wasMoved = placement && known?.placed === record.placed && !among.isInPlace(file, part);
  const isAfterClearing = known !== undefined && boot !== undefined && boot !== known.boot;
  const asWeLeft =
    (former ? former.isAsWeLeft : wrote === known?.wrote && !wasMoved) ||
    (isAfterClearing && (before === undefined || sameValue(before, originalOf(draft, node, known))));

  const step = draft.propose(origin, {
    id,
    resource: `file:${claim.path}`,
    facts: {
      ours: known !== undefined || isOursChanged,
      exists: (inherited ?? { before }).before !== undefined,
      asDeclared,
      asWeLeft,
    },
    record,
    operation: asDeclared && (known || stays) ? undefined : operation,
    driftedAt: () => changedAt(observation.disk, place),
  });
  if (step && node.type === "file") {
    warnIfExposed(draft, claim.path, origin, node.mode);
    if (step.verdict === "drift" || (step.verdict === "found" && authorizedKey?.rival))
      step.backup = { shelf: "saved", path: place, bytes: node.bytes };
  }
  return step;
}

/** The ledger has a part without its place, so that it is given back wherever it stands by then. */
function recorded(part: Part): Part {
  if ("path" in part || !part.place) return part;
  const { place: _, ...rest } = part;
  return rest;
}

/** A file that is there keeps its permissions. */
function accessFor(
  draft: PlanDraft,
  claim: DesiredPart["claim"],
  node: Node,
): Pick<PartOperation, "private" | "access"> {
  if (node.type === "file") return { private: isPrivate(node) || undefined };
  const access = accessOf(draft, claim, claim.permissions ?? {}, defaultFileMode(claim.origin));
  return { private: !isWorldReadable(access.mode) || undefined, access };
}

/** An edit that is refused blocks the module that wants it, and the rest are tried again. */
function tryEdits(draft: PlanDraft, { place, node }: SharedPlace, steps: readonly PartStep[]): Edited {
  const start = { bytes: bytesOf(node), memory: draft.input.ledger.shared.get(place) };
  const edit = (modules: readonly string[]): Edited => {
    const own = steps.filter(({ module }) => modules.includes(module));
    return editFile(place, start, operationsOf(own, "part"));
  };
  const modules = [...new Set(steps.map(({ module }) => module))];
  return (
    draft.attempt([], () => edit(modules)) ??
    edit(modules.filter((module) => draft.attempt([module], () => edit([module]))))
  );
}

/** The ledger remembers a value as the format reads it back, which may not be how it was declared. */
function readBack(
  { operation, record }: PartStep,
  value: Value | undefined,
  fingerprint: Fingerprinter,
): void {
  if (operation.edit === "restore") operation.after = value;
  else if (record?.primitive === "part") record.wrote = partStamp(value, fingerprint);
}

/** Joins restoring the original and editing it into one write, so that no reader sees the unedited original. */
function joinGiveBack(
  { node, givenBack }: SharedPlace,
  steps: readonly PartStep[],
  bytes: Edited["bytes"],
  validate: Argv[],
): void {
  const modules = [...new Set([...givenBack, ...steps].map(({ module }) => module))];
  const operations = steps.map(({ operation }) => operation);
  for (const step of [...givenBack, ...steps]) {
    step.with = modules;
    if (step.operation?.type === "part") step.operation.from = { bytes: bytesOf(node) };
    if (step.operation?.type !== "path") continue;
    step.operation = { ...step.operation, after: withBytes(node, bytes, operations), validate };
    step.sensitive ||= steps.some(({ sensitive }) => sensitive);
  }
}
