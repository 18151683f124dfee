import type { KubeObject, Metadata } from "../../model/kube-object.ts";
import type { Place } from "./client.ts";

const GROUP = "rbac.authorization.k8s.io";

export interface PolicyRule {
  apiGroups: string[];
  resources: string[];
  resourceNames?: string[];
  verbs: string[];
}

/** Gives a service account these rules: in the metadata's namespace, or with none in the whole cluster. */
export function roleAndBinding(metadata: Metadata, rules: PolicyRule[], account: Place): KubeObject[] {
  const [apiVersion, kind] = [`${GROUP}/v1`, metadata.namespace ? "Role" : "ClusterRole"];
  const role = { apiVersion, kind, metadata, rules };
  const binding = {
    apiVersion,
    kind: `${kind}Binding`,
    metadata,
    roleRef: { apiGroup: GROUP, kind, name: metadata.name },
    subjects: [{ kind: "ServiceAccount", ...account }],
  };
  return [role, binding];
}
