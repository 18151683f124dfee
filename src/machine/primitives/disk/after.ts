import type { Bytes } from "../../../model/bytes.ts";
import { unlessFailure } from "../../../model/diagnostic.ts";
import { overlay, type Disk } from "../../../model/disk.ts";
import { groupBy } from "../../../model/group-by.ts";
import type { Ledger } from "../../../model/ledger.ts";
import { ABSENT, bytesOf, type Node } from "../../../model/node.ts";
import { altersMachine, operationsOf, type PartOperation, type Step } from "../../../model/step.ts";
import { editFile } from "./shared-edit.ts";

/** The disk as it would be once the steps were taken. */
export function diskAfter(disk: Disk, memories: Ledger["shared"], steps: readonly Step[]): Disk {
  const altering = steps.filter(altersMachine);
  const nodes = new Map<string, Node>(operationsOf(altering, "path").map(({ path, after }) => [path, after]));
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
