import type { Part, Settings } from "./part.ts";

const CLUSTER_PARTS: Part[] = [];
const NAMESPACE_PARTS: Part[] = [];

export function partsFor({ namespace }: Settings): Part[] {
  return namespace === undefined ? [...CLUSTER_PARTS, ...NAMESPACE_PARTS] : NAMESPACE_PARTS;
}
