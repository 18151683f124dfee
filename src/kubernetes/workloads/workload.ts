import type { Metadata } from "../object.ts";
import { publicDigest } from "../../model/fingerprint.ts";
import { ROLLED_KINDS, type Template, type WorkloadKind, type WorkloadObject } from "./manifest.ts";
import { usesOf, type SourceId, type Uses } from "./uses.ts";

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
