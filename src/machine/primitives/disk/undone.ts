import { Failure } from "../../../model/diagnostic.ts";
import { overlay, type Disk } from "../../../model/disk.ts";
import { editsMade, nameOfGroup, stepsOfGroups, type Group, type Progress } from "../../../model/intent.ts";
import { bytesOf, type Node } from "../../../model/node.ts";
import { operationsOf } from "../../../model/step.ts";
import { withBytes } from "./after.ts";
import { editsOf, reversed } from "./group-edits.ts";

/** The disk as it will be once the writes of the failed groups are taken back. */
export function diskUndone(disk: Disk, failed: readonly Group[], events: readonly Progress[]): Disk {
  const steps = stepsOfGroups(failed);
  const nodes = new Map<string, Node>(operationsOf(steps, "path").map(({ path, before }) => [path, before]));
  for (const path of new Set(editsOf(failed).map((each) => each.path))) {
    const made = editsMade(events, path).at(-1);
    const written = failed.filter((group) => made?.groups.includes(nameOfGroup(group)));
    const [node, operations] = [disk.node(path), editsOf(written, path)];
    if (operations.length === 0) continue;
    try {
      const { bytes } = reversed(path, { bytes: bytesOf(node), memory: made?.memory }, operations);
      nodes.set(path, withBytes(node, bytes, operations));
    } catch (error) {
      // The undo will meet the same trouble, and leave the file as it is.
      if (!(error instanceof Failure)) throw error;
    }
  }
  return overlay(disk, nodes);
}
