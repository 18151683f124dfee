// What a machine's credentials may do: read its own revision, and write its own status and heartbeat.
import { API_GROUP, type KubeObject } from "../object.ts";
import { MACHINES_NAMESPACE, MANAGED_BY, ownedBy, roleAndBinding } from "../client/resources.ts";
import { MACHINES, placeOfMachine } from "./resources.ts";

/** The Machine owns every object, so deleting the Machine revokes its access. The account is listed first. */
export function accessFor(machine: KubeObject): KubeObject[] {
  const place = placeOfMachine(machine.metadata.name);
  const owned = ownedBy(MACHINES, machine);
  const metadata = { ...place, ...owned };
  const resourceNames = [place.name];
  const account = { apiVersion: "v1", kind: "ServiceAccount", metadata, automountServiceAccountToken: false };
  const status = {
    apiGroups: [API_GROUP],
    resources: ["machines/status"],
    resourceNames: [machine.metadata.name],
    verbs: ["get", "patch"],
  };
  const revision = {
    apiGroups: [""],
    resources: ["secrets"],
    resourceNames,
    verbs: ["get", "list", "watch"],
  };
  const heartbeat = {
    apiGroups: ["coordination.k8s.io"],
    resources: ["leases"],
    resourceNames,
    verbs: ["patch"],
  };
  return [
    account,
    { apiVersion: "coordination.k8s.io/v1", kind: "Lease", metadata },
    ...roleAndBinding(metadata, [revision, heartbeat], place),
    ...roleAndBinding({ name: `lightfoot-${place.name}`, ...owned }, [status], place),
  ];
}

/** RBAC would let a machine change its Lease's owner too, and the owner says whose heartbeat it is. */
export function heartbeatPolicy(): KubeObject[] {
  const [apiVersion, metadata] = [
    "admissionregistration.k8s.io/v1",
    { name: "lightfoot-heartbeats", labels: MANAGED_BY },
  ];
  const unchanged = ["labels", "annotations", "ownerReferences", "finalizers"].map(
    (field) => `object.metadata.?${field} == oldObject.metadata.?${field}`,
  );
  const policy = {
    apiVersion,
    kind: "ValidatingAdmissionPolicy",
    metadata,
    spec: {
      matchConstraints: {
        namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": MACHINES_NAMESPACE } },
        resourceRules: [
          {
            apiGroups: ["coordination.k8s.io"],
            apiVersions: ["v1"],
            resources: ["leases"],
            operations: ["UPDATE"],
          },
        ],
      },
      matchConditions: [
        {
          name: "by-a-machine",
          expression: `'system:serviceaccounts:${MACHINES_NAMESPACE}' in request.userInfo.groups`,
        },
      ],
      validations: [
        {
          expression: unchanged.join(" && "),
          message: "a machine may only renew its heartbeat",
          reason: "Forbidden",
        },
      ],
    },
  };
  const binding = {
    apiVersion,
    kind: "ValidatingAdmissionPolicyBinding",
    metadata,
    spec: { policyName: metadata.name, validationActions: ["Deny"] },
  };
  return [policy, binding];
}
