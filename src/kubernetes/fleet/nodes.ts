import type { DrainedPod } from "#model/pool.ts";
import type { KubeObject } from "../object.ts";
import type { NodeFacts } from "#fleet/rollout/facts.ts";
import type { Kube } from "../client/client.ts";
import { hasCode } from "../client/errors.ts";
import { OUR_CORDON } from "./resources.ts";
import { CONTROLLER_NAME, NAME_LABEL, resource } from "../client/resources.ts";

export interface NodeObject extends KubeObject {
  spec?: { unschedulable?: boolean };
  status?: { conditions?: { type: string; status: string }[]; nodeInfo?: { bootID?: string } };
}

export interface Pod extends KubeObject {
  spec?: { volumes?: { emptyDir?: object; ephemeral?: object }[] };
  status?: { phase?: string };
}

export const NODES = resource<NodeObject>("v1", "Node");
const PODS = resource<Pod>("v1", "Pod");

export function nodeFactsOf({ metadata, spec, status }: NodeObject): NodeFacts {
  const said = (type: string): string | undefined =>
    status?.conditions?.find((each) => each.type === type)?.status;
  const pressure = (["NetworkUnavailable", "DiskPressure"] as const).find((type) => said(type) === "True");
  const owner = metadata.annotations?.[OUR_CORDON] ? "ours" : "theirs";
  return {
    cordon: spec?.unschedulable ? owner : undefined,
    // A Node that no kubelet has reported on does not count as down.
    trouble: (said("Ready") ?? "True") === "True" ? pressure : "NotReady",
    boot: status?.nodeInfo?.bootID || undefined,
  };
}

/** One write sets the cordon and our mark. The version makes sure that nobody else has cordoned the Node since. */
export function cordonPatch(
  resourceVersion: string | undefined,
  { isCordoned }: { isCordoned: boolean },
): object {
  return {
    metadata: { resourceVersion, annotations: { [OUR_CORDON]: isCordoned ? "true" : null } },
    spec: { unschedulable: isCordoned || null },
  };
}

export async function podsToEvict(kube: Kube, node: string): Promise<Pod[]> {
  return (await kube.list(PODS, { fieldSelector: `spec.nodeName=${node}` })).filter(mustGo);
}

/** Says what a drain does to each pod. A pod that is already terminating loses nothing. */
export function drainedAmong(pods: readonly Pod[]): DrainedPod[] {
  return pods
    .filter(({ metadata }) => metadata.deletionTimestamp === undefined)
    .map(({ metadata, spec }) => ({
      pod: `${metadata.namespace}/${metadata.name}`,
      returns: metadata.ownerReferences?.some(({ controller }) => controller) ? "itself" : "never",
      losesData: spec?.volumes?.some(({ emptyDir, ephemeral }) => emptyDir ?? ephemeral) || undefined,
    }));
}

/** Asks for each pod to be evicted, and describes those that are still there. Nothing is ever deleted by force. */
export async function evictPods(
  kube: Kube,
  pods: readonly Pod[],
  { isDown }: { isDown: boolean },
): Promise<string[]> {
  const left = await Promise.all(
    pods.filter((pod) => !(isDown && isOverdue(pod))).map((pod) => evict(kube, pod)),
  );
  return left.filter((description) => description !== undefined);
}

/**
 * A DaemonSet's pod would be put straight back, and the API cannot stop a static one. The controller's own pod may have
 * nowhere else to go, and then nobody would be left to lift the cordon.
 */
function mustGo({ metadata, status }: Pod): boolean {
  if (metadata.labels?.[NAME_LABEL] === CONTROLLER_NAME) return false;
  if (status?.phase === "Succeeded" || status?.phase === "Failed") return false;
  if (metadata.annotations?.["kubernetes.io/config.mirror"] !== undefined) return false;
  return !metadata.ownerReferences?.some(({ kind, controller }) => controller && kind === "DaemonSet");
}

/** Only a kubelet can confirm that a pod has ended, and the update may be what brings a dead kubelet back. */
function isOverdue({ metadata: { deletionTimestamp } }: Pod): boolean {
  return deletionTimestamp !== undefined && Date.parse(deletionTimestamp) <= Date.now();
}

async function evict(kube: Kube, { metadata }: Pod): Promise<string | undefined> {
  const { name, namespace, uid, deletionTimestamp } = metadata;
  const pod = `pod ${namespace}/${name}`;
  try {
    const eviction = {
      apiVersion: "policy/v1",
      kind: "Eviction",
      metadata: { name, namespace },
      deleteOptions: { preconditions: { uid } },
    };
    if (!deletionTimestamp) await kube.post(PODS, metadata, "eviction", eviction);
    return `${pod} (still ending)`;
  } catch (error) {
    if (hasCode(error, 404)) return undefined;
    if (!hasCode(error, 400, 403, 409, 422, 429, 500)) throw error;
    const causes = (error.status.details?.causes ?? []).map(({ message }) => message).join(" ");
    const budget = /disruption budget (\S+)/.exec(causes)?.[1];
    return `${pod} (${budget ? `its PodDisruptionBudget ${budget} allows no eviction` : error.message})`;
  }
}
