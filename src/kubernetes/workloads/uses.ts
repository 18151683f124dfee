import type { PodContainer, VolumeFiles, PodSpec } from "./manifest.ts";

export type SourceKind = "secret" | "configmap";

/** `secret/NAME` or `configmap/NAME`, in the workload's namespace. */
export type SourceId = `${SourceKind}/${string}`;

/** How a Pod uses one Secret or ConfigMap. */
interface Use {
  /** Those that it reads by name. */
  keys: Set<string>;
  /** It reads whatever keys there are. */
  isWhole: boolean;
  /** No Pod starts without the object. */
  isRequired: boolean;
  /** No Pod starts without these, though it need not read them all. */
  requiredKeys: Set<string>;
  /** Without one of these a Pod starts, with an empty folder in the place of its file. */
  subPathKeys: Set<string>;
}

export type Uses = ReadonlyMap<SourceId, Use>;

type Mount = NonNullable<PodContainer["volumeMounts"]>[number];
type Volume = NonNullable<PodSpec["volumes"]>[number];
type UseOf = (kind: SourceKind, reference: VolumeFiles) => Use;

export function splitId(id: SourceId): [kind: SourceKind, name: string] {
  return id.split("/") as [SourceKind, string];
}

/** A sidecar is among `initContainers`. The kubelet does not set up a volume that no container mounts. */
export function usesOf(pod: PodSpec): Uses {
  const uses = new Map<SourceId, Use>();
  const useOf: UseOf = (kind, { name, secretName, optional }) => {
    const use = uses.get(`${kind}/${secretName ?? name}`) ?? noUse();
    if (secretName ?? name) uses.set(`${kind}/${secretName ?? name}`, use);
    use.isRequired ||= !optional;
    return use;
  };
  const volumes = new Map(pod.volumes?.map((volume) => [volume.name, volume]));
  for (const container of [...(pod.initContainers ?? []), ...(pod.containers ?? [])]) {
    addEnvironment(container, useOf);
    for (const mount of container.volumeMounts ?? []) {
      const volume = volumes.get(mount.name);
      if (volume) addVolume(volume, subPathOf(mount), useOf);
    }
  }
  return uses;
}

function noUse(): Use {
  return {
    keys: new Set(),
    isWhole: false,
    isRequired: false,
    requiredKeys: new Set(),
    subPathKeys: new Set(),
  };
}

function given<T>(secret: T | null | undefined, configMap: T | null | undefined): [SourceKind, T][] {
  if (secret) return [["secret", secret]];
  return configMap ? [["configmap", configMap]] : [];
}

function addEnvironment({ env, envFrom }: PodContainer, useOf: UseOf): void {
  for (const { valueFrom } of env ?? [])
    for (const [kind, reference] of given(valueFrom?.secretKeyRef, valueFrom?.configMapKeyRef)) {
      const use = useOf(kind, reference);
      use.keys.add(reference.key);
      if (!reference.optional) use.requiredKeys.add(reference.key);
    }
  for (const { secretRef, configMapRef } of envFrom ?? [])
    for (const [kind, reference] of given(secretRef, configMapRef)) useOf(kind, reference).isWhole = true;
}

function addVolume(volume: Volume, subPath: string[], useOf: UseOf): void {
  for (const { secret, configMap } of volume.projected?.sources ?? [volume])
    for (const [kind, files] of given(secret, configMap)) {
      const use = useOf(kind, files);
      const [key] = subPath;
      if (files.items?.length) addItems(use, files, subPath);
      else if (key === undefined) use.isWhole = true;
      else {
        use.keys.add(key);
        if (!files.optional) use.subPathKeys.add(key);
      }
    }
}

function addItems(use: Use, { items, optional }: VolumeFiles, subPath: string[]): void {
  for (const { key, path } of items ?? []) {
    const steps = stepsOf(path);
    if (subPath.every((step, index) => step === steps[index])) use.keys.add(key);
    if (!optional) use.requiredKeys.add(key);
  }
}

/** The part of the volume that is seen, as far as can be told: a variable may stand for anything. */
function subPathOf({ subPath, subPathExpr }: Mount): string[] {
  const steps = stepsOf(subPath || subPathExpr || "");
  const variable = subPath ? -1 : steps.findIndex((step) => step.includes("$("));
  return variable < 0 ? steps : steps.slice(0, variable);
}

/** `..data` is the kubelet's link to the volume's current files. */
function stepsOf(path: string): string[] {
  return path.split("/").filter((step) => !["", ".", "..data"].includes(step));
}
