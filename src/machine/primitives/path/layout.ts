import type { Bytes } from "#model/bytes.ts";
import type { PathClaim } from "#model/claim.ts";
import { overlay, type Disk, type Times } from "#model/disk.ts";
import { recordsOn } from "#model/ledger.ts";
import { ABSENT, type Node } from "#model/node.ts";
import { ancestorsOf } from "#model/paths.ts";
import type { PlanDraft } from "../draft.ts";

/** The disk with links as they are declared, so that a file under one is judged where it will end up. */
export function layoutOf(draft: PlanDraft, claims: readonly PathClaim[]): Disk {
  const { ledger, observation } = draft.input;
  const nodes = new Map<string, Node>();
  for (const record of recordsOn(ledger, "path")) {
    if (record.original === undefined) continue;
    if (record.original.type === "link") nodes.set(record.path, record.original);
    else if (record.wrote.type === "link") nodes.set(record.path, ABSENT);
  }
  for (const { path, desired, origin } of claims) {
    if (desired.type !== "link" && nodes.size === 0) continue;
    const place = draft.attempt([origin.module], () => observation.disk.place(path));
    if (place === undefined) continue;
    if (desired.type === "link") nodes.set(place, desired);
    else if (nodes.has(place))
      nodes.set(place, desired.type === "directory" ? { type: "directory", mode: 0 } : ABSENT);
  }
  return overlay(observation.disk, nodes);
}

/** What is at a place now. Under a link that is about to be replaced, that is nothing. */
export function nodeAt(disk: Disk, place: string, likely?: Bytes): Node {
  return disk.place(place) === place ? disk.node(place, likely) : ABSENT;
}

/** When the place last changed. A deletion shows only in the folder that it was deleted from. */
export function changedAt(disk: Disk, place: string): Times | undefined {
  return [place, ...ancestorsOf(place), "/"]
    .map((path) => disk.times(path))
    .find((times) => times !== undefined);
}
