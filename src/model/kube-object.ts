export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
}

export interface Metadata {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ownerReferences?: OwnerReference[];
}

/** What every object of the Kubernetes API has. */
export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: Metadata;
}

export interface Condition {
  type: string;
  status: "True" | "False" | "Unknown";
  reason: string;
  message: string;
  lastTransitionTime: string;
  observedGeneration?: number;
}

export const API_GROUP = "lightfoot.dev";
export const API_VERSION = `${API_GROUP}/v1`;

/** `NAME`, or `NAMESPACE/NAME`. */
export function keyOf({ name, namespace }: Pick<Metadata, "name" | "namespace">): string {
  return namespace ? `${namespace}/${name}` : name;
}

/** Whole seconds, as the API server keeps them. */
export function timestampOf(ms: number): string {
  return new Date(ms).toISOString().replace(/\.\d+Z$/, "Z");
}

export function isTrue(
  conditions: readonly Pick<Condition, "type" | "status">[] | undefined,
  type: string,
): boolean {
  return conditions?.some((each) => each.type === type && each.status === "True") ?? false;
}

/** Keeps the time of each condition whose status has not changed, so that an unchanged object needs no write. */
export function stampConditions(
  conditions: readonly Omit<Condition, "lastTransitionTime">[],
  before: readonly Condition[] | undefined,
  now: number,
): Condition[] {
  return conditions.map((condition) => {
    const same = before?.find(({ type, status }) => type === condition.type && status === condition.status);
    return { ...condition, lastTransitionTime: same?.lastTransitionTime ?? timestampOf(now) };
  });
}
