import { certificatesPart } from "./certificates/index.ts";
import type { Part, Settings } from "./part.ts";
import { poolsPart } from "./pools/index.ts";
import { workloadsPart } from "./workloads/index.ts";

const CLUSTER_PARTS: Part[] = [poolsPart];
const NAMESPACE_PARTS: Part[] = [workloadsPart, certificatesPart];

export function partsFor({ namespace }: Settings): Part[] {
  return namespace === undefined ? [...CLUSTER_PARTS, ...NAMESPACE_PARTS] : NAMESPACE_PARTS;
}
