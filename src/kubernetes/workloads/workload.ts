import type { Metadata } from "../object.ts";
import { publicDigest } from "#model/fingerprint.ts";
import {
  type PodContainer,
  type PodSpec,
  ROLLED_KINDS,
  type Template,
  type VolumeFiles,
  type WorkloadKind,
  type WorkloadObject,
} from "./manifest.ts";

export const ANNOTATIONS = {
  reload: "lightfoot.dev/reload",
  keys: "lightfoot.dev/keys",
  /** Ours, on the workload. */
  record: "lightfoot.dev/fingerprints",
  /** Ours, on the pod template. */
  stamp: "lightfoot.dev/inputs",
} as const;

type Annotations = Readonly<Record<string, string>>;

/** The cached form of a workload. Only our annotations and Reloader's are kept. */
export interface Workload {
  kind: WorkloadKind;
  metadata: Pick<Metadata, "name" | "uid" | "resourceVersion"> & { namespace: string };
  annotations: Annotations;
  podAnnotations: Annotations;
  uses: Uses;
  /** Changes with each deploy, and not with a roll of ours. */
  templateDigest: string;
  /** Why a new template would replace no Pod. */
  hold: "Paused" | "OnDelete" | undefined;
  /** A StatefulSet's Pods below this number are not replaced. */
  partition: number;
  /** A roll would take something down. */
  isServing: boolean;
  /** Every Pod that is to have the current template has it, and is available. */
  isRolledOut: boolean;
}

export const nameOf = ({ kind, metadata }: Workload): string =>
  `${kind}/${metadata.namespace}/${metadata.name}`;

export function isRolledKind(kind: string): boolean {
  return ROLLED_KINDS.some((rolled) => rolled === kind);
}

export function workloadOf(kind: WorkloadKind, object: WorkloadObject): Workload {
  const { metadata, spec, status } = object;
  const { name, namespace = "", uid, resourceVersion } = metadata;
  const template: Template = spec.template ?? spec.jobTemplate?.spec.template ?? { spec };
  const partition = spec.updateStrategy?.rollingUpdate?.partition ?? 0;
  const onDelete = spec.updateStrategy?.type === "OnDelete" ? "OnDelete" : undefined;
  return {
    kind,
    metadata: { name, namespace, uid, resourceVersion },
    annotations: relevant(metadata.annotations),
    podAnnotations: relevant(template.metadata?.annotations),
    uses: usesOf(template.spec ?? {}),
    templateDigest: digestOf(template),
    hold: spec.paused ? "Paused" : onDelete,
    partition,
    isServing: (status?.readyReplicas ?? status?.numberReady ?? 0) > 0,
    isRolledOut: isRolledOut(object, partition),
  };
}

function digestOf({ metadata, spec }: Template): string {
  const { [ANNOTATIONS.stamp]: _stamp, ...annotations } = metadata?.annotations ?? {};
  return publicDigest([{ ...metadata, annotations }, spec ?? {}]);
}

function relevant(annotations: NonNullable<Template["metadata"]>["annotations"]): Annotations {
  const entries = Object.entries(annotations ?? {}).filter(([name]) =>
    /^lightfoot\.dev\/|\breloader\.stakater\.com\//.test(name),
  );
  return Object.fromEntries(entries.map(([name, value]) => [name, value ?? ""]));
}

function isRolledOut({ metadata, spec, status = {} }: WorkloadObject, partition: number): boolean {
  if ((status.observedGeneration ?? 0) < (metadata.generation ?? 0)) return false;
  const wanted = status.desiredNumberScheduled ?? spec.replicas ?? 1;
  const updated = status.updatedNumberScheduled ?? status.updatedReplicas ?? 0;
  const available = status.numberAvailable ?? status.availableReplicas ?? 0;
  const hasOldPods = (status.replicas ?? 0) > Math.max(updated, wanted);
  return updated >= wanted - partition && available >= wanted && !hasOldPods;
}

const ENTRY = /^(secret|configmap)\/([a-z\d][a-z\d.-]*)\s*=(.*)$/is;
const KEY = /^[\w.-]{1,253}$/;
const MAX_QUOTED = 80;

/** An annotation that cannot be read. The message says which, and what to write. */
export class BadAnnotation extends Error {}

export function quoted(text: string): string {
  return JSON.stringify(text.length > MAX_QUOTED ? `${text.slice(0, MAX_QUOTED)}...` : text);
}

/** Reads `secret/shared=A,B; configmap/app=x`. */
export function parseNarrowing(text: string): Map<SourceId, string[]> {
  const narrowing = new Map<SourceId, string[]>();
  const entries = text.split(";").map((entry) => entry.trim());
  for (const entry of entries.filter(Boolean)) {
    const [, kind = "", name, list = ""] = ENTRY.exec(entry) ?? [];
    const keys = list.split(",").map((key) => key.trim());
    if (!keys.every((key) => KEY.test(key)))
      throw new BadAnnotation(
        `${ANNOTATIONS.keys} has ${quoted(entry)}. Write it like "secret/shared=A,B; configmap/app=x".`,
      );
    const id = `${kind.toLowerCase()}/${name}` as SourceId;
    narrowing.set(id, [...(narrowing.get(id) ?? []), ...keys]);
  }
  return narrowing;
}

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
