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
import { revokeKeys } from "./keys/revocation.ts";
import { isKeyFile, type LapsedKey } from "./keys/revoked-keys.ts";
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
  const steps = [
    ...revoked.steps,
    ...releaseParts(draft, shared, revoked.others),
    ...parts.flatMap(
      (desired) =>
        draft.attempt([desired.claim.origin.module], () => judgePart(draft, shared, desired)) ?? [],
    ),
  ].filter((step): step is PartStep => step.operation?.type === "part" && step.operation.edit !== "forget");
  if (steps.length === 0) return;

  const validate = distinctBy(
    parts.flatMap(({ claim }) => (claim.validate ? [claim.validate] : [])),
    canonicalJson,
  );
  const { bytes } = tryEdits(draft, shared, steps);
  for (const step of steps) {
    readBack(
      step,
      openFile(shared.place, step.operation.format, bytes).read(step.operation.part),
      draft.input.fingerprint,
    );
    if (bytes === undefined) step.operation.removesFile = true;
    if (validate.length > 0 && altersMachine(step)) step.operation.validate = validate;
  }
  if (shared.givenBack.length > 0) joinGiveBack(shared, steps, bytes, validate);
}

function judgePart(
  draft: PlanDraft,
  { place, node }: SharedPlace,
  { id, claim, part, value }: DesiredPart,
): Step | undefined {
  const { ledger, fingerprint, observation } = draft.input;
  const { format, origin, authorizedKey } = claim;
  const file = openFile(claim.path, format, bytesOf(node));
  const known = recordAt(ledger, "part", id);
  const before = file.read(part);
  const asDeclared = value === undefined ? before === undefined : file.holds(part, value);
  // Someone's edit of our own line is not an original, and must not come back on release.
  const isOursChanged = authorizedKey?.rival === "drift";
  const stays = (known ? known.stays : isOursChanged || (asDeclared && origin.sensitive)) || undefined;
  const wrote = partStamp(before, fingerprint);
  const boot = bootOfPlace(observation, place);
  const record: PartRecord = { primitive: "part", path: place, format, part, wrote, stays, boot };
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
  const isAfterClearing = known !== undefined && boot !== undefined && boot !== known.boot;
  const asWeLeft =
    wrote === known?.wrote ||
    (isAfterClearing && (before === undefined || sameValue(before, originalOf(draft, node, known))));

  const step = draft.propose(origin, {
    id,
    resource: `file:${claim.path}`,
    facts: { ours: known !== undefined || isOursChanged, exists: before !== undefined, asDeclared, asWeLeft },
    record,
    operation: asDeclared && (known || stays) ? undefined : operation,
    driftedAt: () => changedAt(observation.disk, place),
  });
  if (step && node.type === "file") {
    warnIfExposed(draft, claim.path, origin, node.mode);
    if (step.verdict === "drift") step.backup = { shelf: "saved", path: place, bytes: node.bytes };
  }
  return step;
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
