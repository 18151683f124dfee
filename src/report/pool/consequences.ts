// The modules and generated values that a machine's plan removes.
import { isLoss, type Drain, type DrainedPod } from "#model/pool.ts";
import type { PlanSummary } from "#model/machine.ts";
import { counted } from "#model/wording.ts";

export function removalLines({ omitted = [], lostValues = [] }: PlanSummary): string[] {
  return [
    ...omitted.map((name) => `releases module ${name}, which the pool no longer gives`),
    ...lostValues.map((name) => `LOSES the generated value ${name}, with no rotation`),
  ];
}

/** Each Pod that would be lost has a line of its own, since the approval is for those. */
export function drainLines({ node, pods }: Drain): string[] {
  if (pods === undefined)
    return [`drains Node ${node}, whose Pods you may not list, so your approval covers the loss of none`];
  const others = pods.filter((pod) => !isLoss(pod)).map(({ pod }) => pod);
  return [
    `drains Node ${node}, and evicts ${counted(pods.length, "Pod")}`,
    ...pods.filter(isLoss).map((each) => `  ${each.pod}: ${lossOf(each)}`),
    ...(others.length > 0 ? [`  replaced by their controllers: ${others.join(", ")}`] : []),
  ];
}

function lossOf({ returns, losesData }: DrainedPod): string {
  return [
    ...(returns === "never" ? ["DOES NOT RETURN, since it has no controller"] : []),
    ...(losesData ? ["LOSES THE DATA in its emptyDir or ephemeral volumes"] : []),
  ].join("; ");
}
