import type { Cache } from "../../client/cache.ts";
import { dataOf, resource, SMALL_PAGE, type ApiResource } from "../../client/resources.ts";
import { DataIndex, type CacheReader } from "../data-index.ts";
import type { ControllerSettings, KubeEvent, Term } from "../term.ts";
import { isOfConcern } from "../../workloads/interest.ts";
import { ROLLED_KINDS, type WorkloadObject } from "../../workloads/manifest.ts";
import { sourceOf, type SourceKeys, type Sources } from "../../workloads/record.ts";
import type { Catalogue } from "../../workloads/reloader.ts";
import type { SourceId, SourceKind, Workload } from "../../workloads/workload.ts";
import { ANNOTATIONS, splitId, workloadOf } from "../../workloads/workload.ts";
import type { Fingerprinter } from "#model/fingerprint.ts";

const resourceFor = (kind: string): ApiResource<WorkloadObject> => resource("apps/v1", kind);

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

  tell(workload: Workload, event: KubeEvent): Promise<void> {
    return this.#term.event(resourceFor(workload.kind), workload, event);
  }
}

/** The Secrets and ConfigMaps, as fingerprints. No value is held. */
export class DataCaches {
  readonly synced: Promise<unknown>;
  readonly #kinds: Record<SourceKind, { index: DataIndex; read: CacheReader<SourceKeys> }>;

  constructor(term: Term, namespace: string | undefined, fingerprints: Fingerprinter) {
    const open = (kind: SourceKind) => {
      const index = DataIndex.of(term, kind, namespace);
      const read = index.reader((object) => {
        const { namespace: home = "", name } = object.metadata;
        return sourceOf(home, `${kind}/${name}`, dataOf(kind, object), fingerprints);
      });
      return { index, read };
    };
    this.#kinds = { secret: open("secret"), configmap: open("configmap") };
    this.synced = Promise.all(Object.values(this.#kinds).map(({ index }) => index.synced));
  }

  onChange(listener: (namespace: string, id: SourceId) => void): void {
    for (const [kind, { index }] of Object.entries(this.#kinds))
      index.onChange((key) => {
        const [namespace = "", name] = key.split("/");
        listener(namespace, `${kind}/${name}` as SourceId);
      });
  }

  catalogue(namespace: string): Catalogue {
    return {
      names: (kind) => this.#kinds[kind].index.names(namespace),
      marks: (id) => {
        const [kind, name] = splitId(id);
        return this.#kinds[kind].index.marks({ namespace, name });
      },
    };
  }

  async read(namespace: string, ids: SourceId[], options: { isFresh: boolean }): Promise<Sources> {
    const sources = new Map<SourceId, SourceKeys>();
    for (const id of ids) {
      const [kind, name] = splitId(id);
      const source = await this.#kinds[kind].read({ namespace, name }, options);
      if (source) sources.set(id, source);
    }
    return sources;
  }
}
