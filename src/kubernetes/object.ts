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

export const API_GROUP = "lightfoot.dev";

/** `NAME`, or `NAMESPACE/NAME`. */
export function keyOf({ name, namespace }: Pick<Metadata, "name" | "namespace">): string {
  return namespace ? `${namespace}/${name}` : name;
}
