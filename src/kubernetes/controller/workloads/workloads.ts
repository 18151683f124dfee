import type { Cache } from "../../client/cache.ts";
import type { Happening } from "../../client/events.ts";
import { SMALL_PAGE, type Resource, resource } from "../../client/resources.ts";
import type { ControllerSettings } from "../part.ts";
import type { Term } from "../term.ts";
import { isOfConcern } from "../../workloads/interest.ts";
import { ROLLED_KINDS, type WorkloadObject } from "../../workloads/manifest.ts";
import { ANNOTATIONS, type Workload, workloadOf } from "../../workloads/workload.ts";

const resourceFor = (kind: string): Resource<WorkloadObject> => resource("apps/v1", kind);

/** The Deployments, StatefulSets and DaemonSets that concern us, by `Kind/namespace/name`. */
export class Workloads {
  readonly synced: Promise<unknown>;
  readonly #term: Term;
  readonly #caches = new Map<string, Cache<WorkloadObject, Workload>>();

  constructor(
    term: Term,
    { namespace, reloaderAnnotations = false }: ControllerSettings,
    changed: (name: string) => void,
  ) {
    this.#term = term;
    for (const kind of ROLLED_KINDS) {
      const cache = term.cache(resourceFor(kind), {
        namespace,
        pageSize: SMALL_PAGE,
        keep(object) {
          const workload = workloadOf(kind, object);
          return isOfConcern(workload, reloaderAnnotations) ? workload : undefined;
        },
        changed: (key) => changed(`${kind}/${key}`),
      });
      this.#caches.set(kind, cache);
    }
    this.synced = Promise.all(Array.from(this.#caches.values(), ({ synced }) => synced));
  }

  all(): Workload[] {
    return [...this.#caches.values()].flatMap((cache) => cache.values());
  }

  get(name: string): Workload | undefined {
    const [kind = "", ...key] = name.split("/");
    return this.#caches.get(kind)?.get(key.join("/"));
  }

  /**
   * One patch holds the record and the stamp, so no crash can part them. It is refused unless the workload is still
   * as it was judged. A null record removes it.
   */
  async write(workload: Workload, record: string | null, stamp?: string): Promise<void> {
    const { kind, metadata } = workload;
    const cache = this.#caches.get(kind)!;
    const patch = {
      metadata: { resourceVersion: metadata.resourceVersion, annotations: { [ANNOTATIONS.record]: record } },
      ...(stamp && { spec: { template: { metadata: { annotations: { [ANNOTATIONS.stamp]: stamp } } } } }),
    };
    await cache.write(metadata, this.#term.kube.patch(resourceFor(kind), metadata, patch));
  }

  tell(workload: Workload, happening: Happening): Promise<void> {
    return this.#term.event(resourceFor(workload.kind), workload, happening);
  }
}
