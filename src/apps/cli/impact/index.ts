import { diagnostic, type Draft, isMapping, type Mapping } from "#config/documents/document.ts";
import { readDocument } from "#config/documents/read-document.ts";
import { Reporter } from "#config/documents/problems.ts";
import { loadDrafts } from "#config/load/index.ts";
import type { DataObject, Impact, Objects } from "#kubernetes/workloads/impact.ts";
import { impactOf } from "#kubernetes/workloads/impact.ts";
import {
  metadataSchema,
  ROLLED_KINDS,
  UNROLLED_KINDS,
  type WorkloadKind,
  type WorkloadObject,
  workloadSchema,
} from "#kubernetes/workloads/manifest.ts";
import { marksOf } from "#kubernetes/workloads/reloader.ts";
import { workloadOf, type Workload } from "#kubernetes/workloads/workload.ts";
import { InputError, type Diagnostic } from "#model/diagnostic.ts";
import { badInput } from "#os/errors.ts";
import type { ClusterOptions } from "../cluster-options.ts";

const RENDER_FIRST =
  "If they are made by Helm or Kustomize, give what helm template or kustomize build prints.";

export interface ImpactQuestion extends ClusterOptions {
  file?: string[];
  from?: string[];
  identity?: string[];
  namespace?: string;
  reloaderAnnotations?: boolean;
}

export async function findImpact(options: ImpactQuestion): Promise<Impact> {
  const { from, identity = [], reloaderAnnotations: honoursReloader = false } = options;
  if (from) {
    const namespace = options.namespace ?? "default";
    const given = await givenObjects(options, namespace);
    const before = await objectsInFiles(from, identity, namespace);
    if (before.workloads.length + (given?.workloads.length ?? 0) === 0)
      throw badInput(`there are no workloads in ${from.join(", ")}`, RENDER_FIRST);
    const impact = impactOf(before, given, { honoursReloader, isComplete: false });
    const isShown = (own: string): boolean => given !== undefined || own === (options.namespace ?? own);
    return { ...impact, workloads: impact.workloads.filter((workload) => isShown(workload.namespace)) };
  }
  const { objectsInCluster, reach } = await import("./cluster.ts");
  const { kube, namespace } = await reach(options);
  const given = await givenObjects(options, namespace);
  const before = await objectsInCluster(kube, given, namespace, { honoursReloader });
  return impactOf(before, given, { honoursReloader, isComplete: true });
}

async function givenObjects(
  { file, identity = [] }: ImpactQuestion,
  namespace: string,
): Promise<Objects | undefined> {
  if (file === undefined) return undefined;
  const given = await objectsInFiles(file, identity, namespace);
  if (given.data.length > 0) return given;
  throw badInput(`there is no Secret or ConfigMap in ${file.join(", ")}`, RENDER_FIRST);
}

const KINDS: readonly string[] = [...ROLLED_KINDS, ...UNROLLED_KINDS, "Secret", "ConfigMap"];
/** Other API groups use some of the same kinds' names. */
const BUILT_IN = /^((apps|batch|extensions)\/)?v\d\w*$/;

/** Skips whatever is no workload, Secret or ConfigMap. Throws one InputError with all that is wrong in the rest. */
async function objectsInFiles(paths: string[], identities: string[], namespace: string): Promise<Objects> {
  const errors: Diagnostic[] = [];
  const objects: Objects = { workloads: [], data: [] };
  const seen = new Map<string, Draft>();
  for (const draft of await loadDrafts(paths, identities, errors)) {
    const { value } = draft;
    if (!isMapping(value) || typeof value.kind !== "string" || !KINDS.includes(value.kind)) continue;
    if (typeof value.apiVersion === "string" && !BUILT_IN.test(value.apiVersion)) continue;
    // Such as a sync tool's hook. It is a new object each time, so nothing uses it or rolls it.
    if (isMapping(value.metadata) && value.metadata.generateName && !value.metadata.name) continue;
    const object = read(draft, value, namespace, errors);
    if (object === undefined) continue;
    const name =
      "id" in object
        ? `${object.id} in ${object.namespace}`
        : `${object.kind}/${object.metadata.name} in ${object.metadata.namespace}`;
    const first = seen.get(name);
    if (first) errors.push(declaredTwice(name, first, draft));
    seen.set(name, first ?? draft);
    if ("id" in object) objects.data.push(object);
    else objects.workloads.push(object);
  }
  if (errors.length > 0) throw new InputError(errors);
  return objects;
}

function read(
  draft: Draft,
  value: Mapping,
  namespace: string,
  errors: Diagnostic[],
): DataObject | Workload | undefined {
  const kind = String(value.kind);
  const report = new Reporter(kind, draft.locate, kind === "Secret" || draft.decrypted);
  if (kind !== "Secret" && kind !== "ConfigMap") {
    const object = report.check(workloadSchema, value, []);
    errors.push(...report.errors);
    const metadata = { ...object?.metadata, namespace: object?.metadata.namespace || namespace };
    return object && workloadOf(kind as WorkloadKind, { ...object, metadata } as WorkloadObject);
  }
  const errorsBefore = errors.length;
  const document = readDocument(draft, errors);
  if (errors.length > errorsBefore || !document || !("data" in document)) return undefined;
  const metadata = report.check(metadataSchema, value.metadata, ["metadata"]);
  errors.push(...report.errors);
  const id = `${kind === "Secret" ? "secret" : "configmap"}/${document.name}` as const;
  return (
    metadata && {
      namespace: metadata.namespace || namespace,
      id,
      data: document.data,
      marks: marksOf(metadata.annotations),
    }
  );
}

function declaredTwice(name: string, first: Draft, second: Draft): Diagnostic {
  const { file, line } = first.locate(["metadata", "name"]);
  const hint = "Give one version of it. If one is a patch of the other, give what kustomize build prints.";
  return diagnostic(
    second.locate(["metadata", "name"]),
    `${name} is declared twice, here and at ${file}:${line}`,
    hint,
  );
}
