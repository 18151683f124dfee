// A key that is no longer declared must stop working, whoever put it there and however often.
import { describeKey } from "#formats/authorized-keys.ts";
import { wasAdded } from "#formats/index.ts";
import type { ClaimId } from "#model/address.ts";
import type { Revoked } from "#model/ledger.ts";
import { isPrivate, type FileNode, type Node } from "#model/node.ts";
import type { PartOperation, Step } from "#model/step.ts";
import { NO_PART, openFile } from "../../disk/shared-edit.ts";
import type { PlanDraft } from "../../draft.ts";
import { WAS_FIRST } from "../../primitive.ts";
import { idOfLine, isThere, linesOfKey, type LapsedKey, type LapsedPart } from "./revoked-keys.ts";

interface PlacedFile {
  place: string;
  node: FileNode;
}

/** Takes the lapsed keys out of one file. Gives the steps, and the lapsed parts that are left to give back. */
export function revokeKeys(
  draft: PlanDraft,
  { place, node }: { place: string; node: Node },
  lapsed: readonly LapsedPart[],
  keys: readonly LapsedKey[],
): { steps: Step[]; others: LapsedPart[] } {
  if (node.type !== "file") return { steps: [], others: [...lapsed] };
  const steps = keys.flatMap((key) =>
    (key.isRevoked ? removeLines : returnFormer)(draft, { place, node }, key),
  );
  // A line that a take removed, or that is gone already, is only forgotten.
  const revoked = keys.flatMap(({ isRevoked, parts }) => (isRevoked ? parts : []));
  const others = lapsed
    .filter(({ id }) => !steps.some((step) => step.id === id))
    .map((each) => (revoked.includes(each) ? { ...each, stays: true } : each));
  return { steps, others };
}

function removeLines(draft: PlanDraft, file: PlacedFile, lapsed: LapsedKey): Step[] {
  const { ledger, observation } = draft.input;
  const { place, node } = file;
  const { key, parts, first, former } = lapsed;
  return linesOfKey(observation.disk, place, key).flatMap(({ line }) => {
    if (!hasLine(file, line)) return [];
    const isAdded = wasAdded(ledger.shared.get(place), { type: "line", line });
    const wasFirst = first.length + former.length > 0 || !(isAdded || parts[0].record.isNewKey);
    return letGo(draft, file, lapsed, line, {
      edit: isAdded ? { edit: "restore", before: true } : { edit: "drop", stays: true, before: true },
      backup: isAdded ? undefined : { shelf: "saved", path: place, bytes: node.bytes },
      revokes: wasFirst || undefined,
    });
  });
}

/** Releasing a key that was revoked and then declared again restores the lines that it had at first. */
function returnFormer(draft: PlanDraft, file: PlacedFile, lapsed: LapsedKey): Step[] {
  const { disk } = draft.input.observation;
  const { key, parts, former } = lapsed;
  const ours = parts.find((each) => isThere(disk, each));
  if (ours === undefined) return [];
  return former.flatMap(({ place, line }) => {
    if ((disk.outline(place).type === "file" ? place : ours.record.path) !== file.place) return [];
    const what = `${describeKey(key, ours.record)} in ${file.place}`;
    return letGo(draft, file, lapsed, line, {
      edit: hasLine(file, line) ? { edit: "forget" } : { edit: "put", stays: true, after: true },
      staying: { what, because: WAS_FIRST },
    });
  });
}

function letGo(
  draft: PlanDraft,
  { place, node }: PlacedFile,
  { key, parts }: LapsedKey,
  line: string,
  { edit, ...step }: Partial<Step> & { edit: Pick<PartOperation, "edit" | "stays" | "before" | "after"> },
): Step[] {
  const id = idOfLine(place, line);
  const cause = parts.find((each) => each.id === id) ?? parts[0];
  const operation: PartOperation = {
    type: "part",
    path: place,
    format: "text",
    part: { type: "line", line },
    wasOurs: true,
    private: isPrivate(node) || undefined,
    name: describeKey(key, cause.record),
    ...edit,
  };
  const verdict = edit.edit === "forget" ? "leave" : "giveBack";
  return draft.letGo({ ...cause, id }, { resource: `file:${place}`, verdict, operation, ...step });
}

function hasLine({ place, node }: PlacedFile, line: string): boolean {
  return openFile(place, "text", node.bytes).read({ type: "line", line }) !== undefined;
}

/** Records in the ledger each revoked line that was there first. A module's release drops its records. */
export function noteRevoked(draft: PlanDraft, keys: readonly LapsedKey[]): void {
  const { ledger, decisions, observation } = draft.input;
  for (const each of keys.flatMap(({ isRevoked, first }) => (isRevoked ? first : []))) {
    const { part, wrote } = each.record;
    const step = draft.steps.find(({ id }) => id === each.id);
    if (step && part.type === "line" && (wrote === NO_PART || isThere(observation.disk, each)))
      step.revoked = { module: step.module, line: part.line };
  }
  const released = decisions.released ?? [];
  for (const [id, { module }] of Object.entries(ledger.revoked ?? {}) as [ClaimId, Revoked][]) {
    const step = draft.steps.find((each) => each.id === id && released.includes(each.module));
    if (step) step.revoked = false;
    else if (released.includes(module))
      draft.steps.push({ id, resource: id, module, verdict: "leave", revoked: false });
  }
}
