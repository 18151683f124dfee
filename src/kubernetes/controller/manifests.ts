import { definitionOf } from "../client/crd.ts";
import type { KubeObject } from "../object.ts";
import {
  CONTROLLER_NAME as NAME,
  MANAGED_BY,
  NAME_LABEL,
  roleAndBinding,
  SYSTEM_NAMESPACE,
} from "../client/resources.ts";
import { groupBy } from "#model/group-by.ts";
import { CONTROLLER_ADDRESS } from "#os/daemon/address.ts";
import { certificatesPart } from "./certificates/index.ts";
import type { ControllerPart, ControllerSettings, Rule } from "./term.ts";
import { poolsPart } from "./pools/index.ts";
import { workloadsPart } from "./workloads/index.ts";

/** The user of the Dockerfile's base image. */
const NODE_UID = 1000;

interface InstallSettings extends ControllerSettings {
  /** With the arguments that its controller gets. */
  deployment?: { image: string; args: string[] };
}

/** All that `install` applies, each after what it needs. */
export function manifestsFor(installation: InstallSettings): KubeObject[] {
  const { namespace, deployment } = installation;
  const home = namespace ?? SYSTEM_NAMESPACE;
  const parts = partsFor(installation);
  const rules = [...leaseRules(home), ...parts.flatMap((part) => part.rules(installation))];
  const scopes = groupBy(rules, (rule) => rule.namespace ?? namespace ?? "");
  const account = { name: NAME, namespace: home };
  const ownNamespaces = namespace ? [] : [...scopes.keys()].filter((name) => name.startsWith("lightfoot-"));
  return [
    ...parts.flatMap((part) => part.customResources()).map(definitionOf),
    ...ownNamespaces.map((name) => ({
      apiVersion: "v1",
      kind: "Namespace",
      metadata: { name, labels: MANAGED_BY },
    })),
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { ...account, labels: MANAGED_BY } },
    ...[...scopes].flatMap(([scope, own]) =>
      roleAndBinding(
        { name: NAME, namespace: scope || undefined, labels: MANAGED_BY },
        own.map(({ namespace: _scope, ...rule }) => rule),
        account,
      ),
    ),
    ...parts.flatMap((part) => part.manifests?.() ?? []),
    ...(deployment ? [deploymentOf(home, deployment)] : []),
  ];
}

function leaseRules(namespace: string): Rule[] {
  const leases = { namespace, apiGroups: ["coordination.k8s.io"], resources: ["leases"] };
  return [
    { ...leases, verbs: ["create"] },
    { ...leases, resourceNames: [NAME], verbs: ["get", "update"] },
  ];
}

/** Two replicas on different nodes, since a rollout reboots the leader's node too. */
function deploymentOf(
  namespace: string,
  { image, args }: NonNullable<InstallSettings["deployment"]>,
): KubeObject {
  const matchLabels = { [NAME_LABEL]: NAME };
  const { port } = CONTROLLER_ADDRESS;
  const container = {
    name: "controller",
    image,
    args: ["controller", "--listen", `0.0.0.0:${port}`, ...args],
    ports: [{ name: "metrics", containerPort: port }],
    readinessProbe: { httpGet: { path: "/healthz", port }, periodSeconds: 5 },
    livenessProbe: { httpGet: { path: "/metrics", port }, periodSeconds: 30, timeoutSeconds: 10 },
    resources: { requests: { cpu: "50m", memory: "128Mi" } },
    securityContext: {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ["ALL"] },
    },
  };
  const apart = {
    weight: 100,
    podAffinityTerm: { topologyKey: "kubernetes.io/hostname", labelSelector: { matchLabels } },
  };
  const pod = {
    serviceAccountName: NAME,
    securityContext: { runAsNonRoot: true, runAsUser: NODE_UID, seccompProfile: { type: "RuntimeDefault" } },
    affinity: { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [apart] } },
    containers: [container],
  };
  const deployment = {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name: NAME, namespace, labels: { ...MANAGED_BY, ...matchLabels } },
    spec: {
      replicas: 2,
      selector: { matchLabels },
      template: { metadata: { labels: matchLabels }, spec: pod },
    },
  };
  return deployment;
}

export function partsFor({ namespace }: ControllerSettings): ControllerPart[] {
  return [...(namespace === undefined ? [poolsPart] : []), workloadsPart, certificatesPart];
}
