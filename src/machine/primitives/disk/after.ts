import type { Bytes } from "#model/bytes.ts";
import { Failure, unlessFailure } from "#model/diagnostic.ts";
import { overlay, type Disk } from "#model/disk.ts";
import { groupBy } from "#model/group-by.ts";
import { editsMade, nameOfGroup, stepsOfGroups, type Group, type Progress } from "#model/intent.ts";
import type { Ledger } from "#model/ledger.ts";
import { ABSENT, bytesOf, type Node } from "#model/node.ts";
import { altersMachine, operationsOf, type PartOperation, type Step } from "#model/step.ts";
import { editsOf, reversed } from "./group-edits.ts";
import { editFile } from "./shared-edit.ts";

export function diskAfter(disk: Disk, memories: Ledger["shared"], steps: readonly Step[]): Disk {
  const altering = steps.filter(altersMachine);
  const nodes = new Map<string, Node>(operationsOf(altering, "path").map(({ path, after }) => [path, after]));
  for (const { path, node } of operationsOf(altering, "artifact")) nodes.set(path, node);
  for (const [path, operations] of groupBy(operationsOf(altering, "part"), (each) => each.path)) {
    // If the edit fails, its module is blocked already.
    unlessFailure(() => nodes.set(path, editedNode(path, disk.node(path), memories, operations)));
  }
  return overlay(disk, nodes);
}

function editedNode(path: string, node: Node, memories: Ledger["shared"], operations: PartOperation[]): Node {
  const { bytes } = editFile(path, { bytes: bytesOf(node), memory: memories.get(path) }, operations);
  return withBytes(node, bytes, operations);
}

/** A shared file keeps its mode and owner. One that we make gets the tightest that its editors ask for. */
export function withBytes(node: Node, bytes: Bytes | undefined, operations: readonly PartOperation[]): Node {
  if (bytes === undefined) return ABSENT;
  if (node.type === "file") return { ...node, bytes };
  const accesses = operations.flatMap(({ access }) => access ?? []);
  const [tightest = { mode: 0o644 }] = accesses.toSorted((a, b) => (a.mode & 0o077) - (b.mode & 0o077));
  return { type: "file", bytes, ...tightest };
}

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
