import * as z from "zod";
import type { Metadata } from "../object.ts";

export const ROLLED_KINDS = ["Deployment", "StatefulSet", "DaemonSet"] as const;

/** These are never rolled: each new Pod reads the current values, and starting one would repeat its work. */
export const UNROLLED_KINDS = ["CronJob", "Job", "Pod"] as const;

type RolledKind = (typeof ROLLED_KINDS)[number];
export type WorkloadKind = RolledKind | (typeof UNROLLED_KINDS)[number];

const listOf = <Item extends z.ZodType>(item: Item): z.ZodOptional<z.ZodNullable<z.ZodArray<Item>>> =>
  z.array(item).nullish();

// kubectl reads YAML 1.1, where `yes` is true.
const flag = z.union([z.boolean(), z.stringbool()]).nullish();
const text = z.string().nullish();
const annotations = z.record(z.string(), text).nullish();

const objectReference = z.object({ name: text, optional: flag });
const keyReference = objectReference.extend({ key: z.string() });
const files = objectReference.extend({
  secretName: text,
  items: listOf(z.object({ key: z.string(), path: z.string() })),
});
const fileSources = z.object({ secret: files.nullish(), configMap: files.nullish() });
const valueFrom = z.object({ secretKeyRef: keyReference.nullish(), configMapKeyRef: keyReference.nullish() });

const container = z.object({
  env: listOf(z.object({ valueFrom: valueFrom.nullish() })),
  envFrom: listOf(
    z.object({ secretRef: objectReference.nullish(), configMapRef: objectReference.nullish() }),
  ),
  volumeMounts: listOf(z.object({ name: z.string(), subPath: text, subPathExpr: text })),
});

const podSpec = z.object({
  containers: listOf(container),
  initContainers: listOf(container),
  volumes: listOf(
    fileSources.extend({ name: z.string(), projected: z.object({ sources: listOf(fileSources) }).nullish() }),
  ),
});

const template = z.object({ metadata: z.object({ annotations }).nullish(), spec: podSpec.nullish() });

const spec = podSpec.extend({
  template: template.nullish(),
  jobTemplate: z.object({ spec: z.object({ template }) }).nullish(),
  replicas: z.number().nullish(),
  paused: flag,
  updateStrategy: z
    .object({ type: text, rollingUpdate: z.object({ partition: z.number().nullish() }).nullish() })
    .nullish(),
});

export const metadataSchema = z.object({ name: z.string(), namespace: text, annotations });

/** The fields that are read of a workload of any kind. What comes from an API server needs no check. */
export const workloadSchema = z.object({
  metadata: metadataSchema,
  spec,
});

export type PodSpec = z.output<typeof podSpec>;
export type PodContainer = z.output<typeof container>;
export type VolumeFiles = z.output<typeof files>;
export type Template = z.output<typeof template>;

export interface WorkloadObject {
  metadata: Metadata;
  spec: z.output<typeof spec>;
  status?: {
    observedGeneration?: number;
    replicas?: number;
    updatedReplicas?: number;
    readyReplicas?: number;
    availableReplicas?: number;
    desiredNumberScheduled?: number;
    updatedNumberScheduled?: number;
    numberReady?: number;
    numberAvailable?: number;
  };
}
