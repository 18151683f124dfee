import { describePart } from "#formats/index.ts";
import { addressOf } from "#model/address.ts";
import { NO_BYTES, type Bytes } from "#model/bytes.ts";
import { Failure } from "#model/diagnostic.ts";
import type { PartRecord } from "#model/ledger.ts";
import { bytesOf, isPrivate, type Node } from "#model/node.ts";
import { abandonedPath } from "#model/paths.ts";
import { pathId, type PartOperation, type Step } from "#model/step.ts";
import { sameValue, type Value } from "#model/value.ts";
import { listed } from "#model/wording.ts";
import { withBytes } from "../disk/after.ts";
import { editFile, openFile, partStamp } from "../disk/shared-edit.ts";
import type { Lapsed, PlanDraft } from "../draft.ts";
import type { Unedited } from "../path/judge.ts";
import { nodeAt } from "../path/layout.ts";

const EMPTY_FILE: Node = { type: "file", bytes: NO_BYTES, mode: 0o600 };

/** Gives back the parts of one file that are no longer declared. One that someone has changed stays. */
export function releaseParts(
  draft: PlanDraft,
  { place, node }: { place: string; node: Node },
  lapsed: readonly Lapsed<PartRecord>[],
): Step[] {
  const resource = addressOf("file", place);
  const staying = lapsed.filter(({ stays, record }) => stays || record.stays);
  const returning = lapsed.filter((each) => !staying.includes(each));
  const forgotten = staying.flatMap((each) => forget(draft, each));
  if (node.type !== "file") return [...forgotten, ...abandonOriginals(draft, place, returning)];
  let restored: { bytes: Bytes | undefined } | undefined;
  const returned = returning.flatMap((each) => {
    const { format, part, wrote } = each.record;
    const before = openFile(place, format, bytesOf(node)).read(part);
    const operation = {
      ...operationOf(each.record, "restore"),
      before,
      private: isPrivate(node) || undefined,
    };
    const giveBack = (): Step[] => draft.letGo(each, { resource, verdict: "giveBack", operation });
    if (partStamp(before, draft.input.fingerprint) === wrote) return giveBack();
    const { bytes } = (restored ??= { bytes: withoutParts(draft, place, node, recordsOf(returning)) });
    if (sameValue(openFile(place, format, bytes).read(part), before)) return giveBack();
    const note = abandonedPath(draft.input.ledger.sequence + 1, place);
    draft.warn(
      `${describePart(format, part)} in ${place} is no longer declared, and is left as it is because someone ` +
        `has changed it${bytes === undefined ? "" : `; the file as it would have been is in ${note}`}`,
    );
    const backup = bytes === undefined ? undefined : { shelf: "abandoned" as const, path: place, bytes };
    return forget(draft, each, backup);
  });
  return [...forgotten, ...returned];
}

/** The file may be missing only because its disk is not mounted, so the values that our parts replaced are saved. */
function abandonOriginals(draft: PlanDraft, place: string, lapsed: readonly Lapsed<PartRecord>[]): Step[] {
  if (lapsed.length === 0) return [];
  const bytes = withoutParts(draft, place, EMPTY_FILE, recordsOf(lapsed));
  const parts = listed(lapsed.map(({ record }) => describePart(record.format, record.part)));
  const note = bytes
    ? `; what was there first is in ${abandonedPath(draft.input.ledger.sequence + 1, place)}`
    : "";
  draft.warn(`${parts} in ${place} cannot be given back, because the file is not there${note}`);
  return lapsed.flatMap((each) =>
    forget(draft, each, bytes ? { shelf: "abandoned", path: place, bytes } : undefined),
  );
}

function forget(draft: PlanDraft, lapsed: Lapsed<PartRecord>, backup?: Step["backup"]): Step[] {
  const operation = operationOf(lapsed.record, "forget");
  return draft.letGo(lapsed, {
    resource: addressOf("file", operation.path),
    verdict: "leave",
    operation,
    backup,
  });
}

export function originalOf(draft: PlanDraft, node: Node, record: PartRecord): Value | undefined {
  const { path, format, part } = record;
  return openFile(path, format, withoutParts(draft, path, node, [record])).read(part);
}

/** The file is now claimed whole. Its original is then what it would be without our parts. */
export function leaveToWholeFile(
  draft: PlanDraft,
  place: string,
  lapsed: readonly Lapsed<PartRecord>[],
): Unedited {
  const { ledger, observation } = draft.input;
  const ids = new Set(lapsed.map(({ id }) => id));
  for (const [id, { record, owners }] of ledger.claims) {
    if (record.primitive !== "part" || record.path !== place || ids.has(id)) continue;
    throw new Failure(
      "Conflict",
      `${place} cannot be owned whole while module ${owners.join(", ")} edits it`,
    );
  }
  const there = nodeAt(observation.disk, place);
  const node =
    there.type === "file"
      ? withBytes(there, withoutParts(draft, place, there, recordsOf(lapsed)), [])
      : there;
  const wholeOwners = [...draft.claimantsOf(pathId(place))];
  for (const each of lapsed)
    draft.letGo(each, { resource: addressOf("file", place), verdict: "leave", with: wholeOwners });
  return { node, modules: [...new Set(lapsed.flatMap(({ owners }) => owners))] };
}

function recordsOf(lapsed: readonly Lapsed<PartRecord>[]): PartRecord[] {
  return lapsed.map(({ record }) => record);
}

export function withoutParts(
  draft: PlanDraft,
  place: string,
  node: Node,
  records: readonly PartRecord[],
): Bytes | undefined {
  const operations = records.map((record) => operationOf(record, record.stays ? "forget" : "restore"));
  return editFile(place, { bytes: bytesOf(node), memory: draft.input.ledger.shared.get(place) }, operations)
    .bytes;
}

function operationOf({ path, format, part }: PartRecord, edit: "restore" | "forget"): PartOperation {
  return { type: "part", path, format, part, edit, wasOurs: true };
}
