// Kubernetes objects, written briefly.
export const OPTED_IN = { "lightfoot.dev/reload": "true" };

export const base64 = (text) => Buffer.from(text).toString("base64");

export function secret(name, values, metadata = {}) {
  const data = Object.fromEntries(Object.entries(values).map(([key, value]) => [key, base64(value)]));
  return { apiVersion: "v1", kind: "Secret", metadata: { name, ...metadata }, data };
}

export const configMap = (name, data, more = {}) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name },
  data,
  ...more,
});

export const container = (fields = {}, name = "app") => ({ name, image: "lab.test/busybox:1", ...fields });

export const variable = (name, key, more = {}) => ({
  name: key,
  valueFrom: { secretKeyRef: { name, key, ...more } },
});

export const items = (...keys) => keys.map((key) => ({ key, path: key }));

/** A pod spec that reads these keys of a Secret as variables. */
export const reading = (name, ...keys) => ({
  containers: [container({ env: keys.map((key) => variable(name, key)) })],
});

export const takingWhole = (name, more = {}) => ({
  containers: [container({ envFrom: [{ secretRef: { name, ...more } }] })],
});

export const mounting = (volume, mount = {}) => ({
  containers: [container({ volumeMounts: [{ name: "files", mountPath: "/files", ...mount }] })],
  volumes: [{ name: "files", ...volume }],
});

export function workload(
  name,
  pod,
  { kind = "Deployment", annotations = OPTED_IN, podAnnotations, spec } = {},
) {
  const labels = { app: name };
  const template = { metadata: { labels, annotations: podAnnotations }, spec: pod };
  return {
    apiVersion: "apps/v1",
    kind,
    metadata: { name, annotations },
    spec: { selector: { matchLabels: labels }, template, ...spec },
  };
}

export function cronJob(name, pod) {
  const jobTemplate = { spec: { template: { spec: { ...pod, restartPolicy: "Never" } } } };
  const spec = { schedule: "0 3 * * *", suspend: true, jobTemplate };
  return { apiVersion: "batch/v1", kind: "CronJob", metadata: { name, annotations: OPTED_IN }, spec };
}

/** Eight workloads that share the Secret `shared`, each in its own way. Three use A. */
export const sharers = () => [
  workload("env-a", reading("shared", "A")),
  workload("env-b", reading("shared", "B"), { kind: "StatefulSet" }),
  workload("items-a", mounting({ secret: { secretName: "shared", items: items("A") } }), {
    kind: "DaemonSet",
  }),
  workload(
    "projected-c",
    mounting({ projected: { sources: [{ secret: { name: "shared", items: items("C") } }] } }),
  ),
  workload("subpath-b", mounting({ secret: { secretName: "shared" } }, { subPath: "B" })),
  workload(
    "init-a",
    { containers: [container()], initContainers: [container({ env: [variable("shared", "A")] }, "init")] },
    { kind: "StatefulSet" },
  ),
  workload("sidecar-c", {
    containers: [container()],
    initContainers: [container({ restartPolicy: "Always", env: [variable("shared", "C")] }, "side")],
  }),
  workload("narrowed-d", takingWhole("shared"), {
    annotations: { ...OPTED_IN, "lightfoot.dev/keys": "secret/shared=D" },
  }),
];
