import type { ClusterOptions } from "../cluster-options.ts";
import { connect, type Kube } from "#kubernetes/client/client.ts";
import { usualNamespace } from "#kubernetes/client/kubeconfig.ts";
import { DATA_RESOURCES, dataOf, resource, SYSTEM_NAMESPACE } from "#kubernetes/client/resources.ts";
import { findFingerprinter } from "#kubernetes/controller/key.ts";
import type { DataObject, Objects } from "#kubernetes/workloads/impact.ts";
import { mayFollow } from "#kubernetes/workloads/interest.ts";
import { ROLLED_KINDS, type WorkloadObject } from "#kubernetes/workloads/manifest.ts";
import { marksOf } from "#kubernetes/workloads/reloader.ts";
import type { SourceId, Workload } from "#kubernetes/workloads/workload.ts";
import { ANNOTATIONS, splitId, workloadOf } from "#kubernetes/workloads/workload.ts";
import { InputError } from "#model/diagnostic.ts";
import type { Fingerprinter } from "#model/fingerprint.ts";

const OFFLINE = "To do without a cluster, give its manifests with --from.";

/** The cluster, and the namespace of whatever names none. */
export async function reach(
  options: ClusterOptions & { namespace?: string },
): Promise<{ kube: Kube; namespace: string }> {
  const kube = await connect(options).catch((error: unknown) => {
    if (!(error instanceof InputError) || options.kubeconfig) throw error;
    throw new InputError(
      error.diagnostics.map((each) => ({ ...each, hint: `${each.hint ?? ""} ${OFFLINE}`.trim() })),
    );
  });
  return { kube, namespace: options.namespace ?? usualNamespace(kube.transport.config) };
}

/** Reads only the namespaces of the given objects, and in them only the objects that affect the result. */
export async function objectsInCluster(
  kube: Kube,
  given: Objects | undefined,
  usual: string,
  { honoursReloader }: { honoursReloader: boolean },
): Promise<Objects> {
  const fingerprinters = new Map<string, Fingerprinter>();
  const objects: Objects = { workloads: [], data: [], fingerprinters };
  for (const namespace of new Set(given?.data.map((object) => object.namespace) ?? [usual])) {
    const workloads = await workloadsIn(kube, namespace);
    const changing = given?.data.filter((object) => object.namespace === namespace).map(({ id }) => id) ?? [];
    const proposed = given?.workloads.filter(({ metadata }) => metadata.namespace === namespace) ?? [];
    const users = [...workloads, ...proposed].filter((workload) =>
      changing.some((id) => mayFollow(workload, id, honoursReloader)),
    );
    // Their other objects are needed too, since one that is missing blocks the roll.
    const needed = new Set([...changing, ...users.flatMap(({ uses }) => [...uses.keys()])]);
    objects.workloads.push(...workloads);
    for (const id of needed) objects.data.push(...(await read(kube, namespace, id)));
    if (proposed.length > 0 && users.some(({ annotations }) => ANNOTATIONS.keys in annotations)) {
      const found =
        (await findFingerprinter(kube, namespace)) ?? (await findFingerprinter(kube, SYSTEM_NAMESPACE));
      if (found) fingerprinters.set(namespace, found);
    }
  }
  return objects;
}

async function workloadsIn(kube: Kube, namespace: string): Promise<Workload[]> {
  const workloads: Workload[] = [];
  for (const kind of ROLLED_KINDS)
    await kube.each(resource<WorkloadObject>("apps/v1", kind), { namespace }, (object) =>
      workloads.push(workloadOf(kind, object)),
    );
  return workloads;
}

async function read(kube: Kube, namespace: string, id: SourceId): Promise<DataObject[]> {
  const [kind, name] = splitId(id);
  const object = await kube.find(DATA_RESOURCES[kind], { namespace, name });
  return object
    ? [{ namespace, id, data: dataOf(kind, object), marks: marksOf(object.metadata.annotations) }]
    : [];
}
