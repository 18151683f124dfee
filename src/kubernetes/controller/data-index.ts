import type { Cache } from "../client/cache.ts";
import type { Place } from "../client/client.ts";
import { keyOf } from "../object.ts";
import { DATA_RESOURCES, SMALL_PAGE, type ConfigMap, type Secret } from "../client/resources.ts";
import { marksOf, type Marks } from "../workloads/reloader.ts";
import type { SourceKind } from "../workloads/workload.ts";
import type { Term } from "./term.ts";

type Data = Secret & ConfigMap;

interface Entry extends Marks {
  version: string | undefined;
}

/** Gives the cached form of an object, or undefined if it does not exist. `isFresh` bypasses the cache. */
export type CacheReader<Cached> = (
  place: Place,
  options: { isFresh: boolean },
) => Promise<Cached | undefined>;

const shared = new WeakMap<Term, Partial<Record<SourceKind, DataIndex>>>();

/** Knows which Secrets or ConfigMaps exist, and when one changes. It never asks for the contents of one that is not used. */
export class DataIndex {
  readonly synced: Promise<void>;
  readonly #term: Term;
  readonly #kind: SourceKind;
  readonly #cache: Cache<Data, Entry>;
  readonly #listeners: ((key: string) => void)[] = [];

  /** The parts of a term share one watch. */
  static of(term: Term, kind: SourceKind, namespace: string | undefined): DataIndex {
    const indexes = shared.get(term) ?? {};
    shared.set(term, indexes);
    return (indexes[kind] ??= new DataIndex(term, kind, namespace));
  }

  private constructor(term: Term, kind: SourceKind, namespace: string | undefined) {
    this.#term = term;
    this.#kind = kind;
    this.#cache = term.cache(DATA_RESOURCES[kind], {
      namespace,
      metadataOnly: true,
      pageSize: SMALL_PAGE,
      keep: ({ metadata }) => ({ version: metadata.resourceVersion, ...marksOf(metadata.annotations) }),
      changed: (key) => this.#listeners.forEach((listener) => listener(key)),
    });
    this.synced = this.#cache.synced;
  }

  /** The key is `NAMESPACE/NAME`. */
  onChange(listener: (key: string) => void): void {
    this.#listeners.push(listener);
  }

  marks(place: Place): Marks | undefined {
    return this.#cache.get(keyOf(place));
  }

  names(namespace: string): string[] {
    const prefix = `${namespace}/`;
    return this.#cache.keys().flatMap((key) => (key.startsWith(prefix) ? key.slice(prefix.length) : []));
  }

  /** Reads an object when it is first asked for, and again once the watch tells of another version. */
  reader<Cached>(keep: (object: Data) => Cached): CacheReader<Cached> {
    const known = new Map<string, { version: string | undefined; cached: Cached }>();
    this.onChange((key) => {
      if (known.get(key)?.version !== this.#cache.get(key)?.version) known.delete(key);
    });
    return async (place, { isFresh }) => {
      const key = keyOf(place);
      const before = known.get(key);
      if (!isFresh && before?.version === this.#cache.get(key)?.version) return before?.cached;
      const object = await this.#term.kube.find(DATA_RESOURCES[this.#kind], place);
      if (object) known.set(key, { version: object.metadata.resourceVersion, cached: keep(object) });
      else known.delete(key);
      return known.get(key)?.cached;
    };
  }
}
