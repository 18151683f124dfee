import { bytesOfText } from "#model/bytes.ts";
import { typeAt } from "#model/disk.ts";
import { checksumOf } from "#model/fingerprint.ts";
import { recordsOn } from "#model/ledger.ts";
import { ancestorsOf, childOf, isWithin } from "#model/paths.ts";
import type { PlanDraft } from "../draft.ts";

/** A short name for what we store about the place. */
export function nameOfPlace(place: string): string {
  return checksumOf(bytesOfText(place)).slice(0, 16);
}

/** In the nearest folder that is there and that no artifact replaces, so that one rename reaches the place. */
export function slotOf(draft: PlanDraft, place: string): string {
  const { ledger, observation } = draft.input;
  const { disk } = observation;
  const trees = [
    ...recordsOn(ledger, "artifact").map(({ path }) => path),
    ...draft.claimsOn("artifact").map(({ path }) => path),
  ];
  const folder = [...ancestorsOf(place)].find(
    (each) => typeAt(disk, each) === "directory" && !trees.some((tree) => isWithin(each, tree)),
  );
  return childOf(folder ?? "/", `.lightfoot-${ledger.sequence + 1}-${nameOfPlace(place)}`);
}
