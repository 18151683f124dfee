import { InputError } from "../../../model/diagnostic.ts";
import { type Impact, impactOf, type Objects } from "../../../kubernetes/workloads/impact.ts";
import type { ClusterOptions } from "../cluster-options.ts";
import { objectsInFiles } from "./files.ts";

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
      throw new InputError([{ message: `there are no workloads in ${from.join(", ")}`, hint: RENDER_FIRST }]);
    const impact = impactOf(before, given, { honoursReloader, isComplete: false });
    const isShown = (own: string): boolean => given !== undefined || own === (options.namespace ?? own);
    return { ...impact, workloads: impact.workloads.filter((workload) => isShown(workload.namespace)) };
  }
  const { objectsInCluster, reach } = await import("./cluster.ts");
  const { kube, namespace } = await reach(options);
  const given = await givenObjects(options, namespace);
  const before = await objectsInCluster(kube, given, namespace, honoursReloader);
  return impactOf(before, given, { honoursReloader, isComplete: true });
}

async function givenObjects(
  { file, identity = [] }: ImpactQuestion,
  namespace: string,
): Promise<Objects | undefined> {
  if (file === undefined) return undefined;
  const given = await objectsInFiles(file, identity, namespace);
  if (given.data.length > 0) return given;
  throw new InputError([
    { message: `there is no Secret or ConfigMap in ${file.join(", ")}`, hint: RENDER_FIRST },
  ]);
}
