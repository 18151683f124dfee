import { keyOf, type KubeObject } from "../object.ts";
import { backoffMs, pause } from "#os/daemon/waiting.ts";
import type { Kube, ListOptions, Place, WatchEvent } from "./client.ts";
import { ApiError, hasCode } from "./errors.ts";
import type { ApiResource } from "./resources.ts";

const RETRY_MS = [250, 10_000] as const;
/** A watch that ends sooner than this counts as a failure, so that nothing can make us spin. */
const SOUND_WATCH_MS = 2000;
/** A proxy may drop events, so the objects are listed again this often. */
const RELIST_MS = 10 * 60_000;

export interface CacheOptions<T, Cached> extends ListOptions {
  /** What to hold of each object, or undefined to hold nothing. */
  keep(object: T): Cached | undefined;
  /** Either is undefined where the object is not held. */
  changed?(key: string, now: Cached | undefined, before: Cached | undefined): void;
  /** Called with an error when contact is lost or its cause changes, and with none when it is back. */
  trouble?(error: ApiError | undefined): void;
  relistMs?: number;
}

/** A copy of some objects, by `NAME` or `NAMESPACE/NAME`, which a watch keeps current until the signal. */
export class Cache<T extends KubeObject, Cached = T> {
  /** Resolves once the first list is in, and never if the signal comes first. */
  readonly synced: Promise<void>;
  readonly #kube: Kube;
  readonly #resource: ApiResource<T>;
  readonly #options: CacheOptions<T, Cached>;
  readonly #entries = new Map<string, { version: bigint; cached: Cached }>();
  /** Every event up to this resourceVersion has been applied. */
  #version = 0n;
  #listedAt = -Infinity;
  #trouble: ApiError | undefined;

  constructor(kube: Kube, resource: ApiResource<T>, signal: AbortSignal, options: CacheOptions<T, Cached>) {
    this.#kube = kube.until(signal);
    this.#resource = resource;
    this.#options = options;
    this.synced = new Promise((resolve) => void this.#follow(signal, resolve));
  }

  get trouble(): ApiError | undefined {
    return this.#trouble;
  }

  get(key: string): Cached | undefined {
    return this.#entries.get(key)?.cached;
  }

  keys(): string[] {
    return [...this.#entries.keys()];
  }

  values(): Cached[] {
    return Array.from(this.#entries.values(), ({ cached }) => cached);
  }

  /** Stores the answer to our own write or read, so that the next decision need not wait for the watch. */
  put(object: T): T {
    if (versionOf(object) > this.#version)
      this.#set(keyOf(object.metadata), versionOf(object), this.#options.keep(object));
    return object;
  }

  /** Stores the answer to a write. If a stale copy made it fail, the object is read again for the next try. */
  async write(place: Place, request: Promise<T>): Promise<T> {
    try {
      return this.put(await request);
    } catch (error) {
      if (hasCode(error, 404, 409)) await this.reread(place);
      throw error;
    }
  }

  async reread(place: Place): Promise<void> {
    const key = keyOf(place);
    const before = this.#entries.get(key);
    const object = await this.#kube.find(this.#resource, place);
    if (object) this.put(object);
    else if (before) this.#set(key, before.version, undefined);
  }

  /** Reads them all afresh. Afterwards the cache is at least as new as the moment of the call. */
  async refresh(): Promise<void> {
    const before = new Map(this.#entries);
    const versionBefore = this.#version;
    const listed = new Map<string, { version: bigint; cached: Cached | undefined }>();
    const listVersion = await this.#kube.each(this.#resource, this.#options, (object) => {
      const [key, version] = [keyOf(object.metadata), versionOf(object)];
      const known = before.get(key);
      listed.set(key, known?.version === version ? known : { version, cached: this.#options.keep(object) });
    });
    const version = BigInt(listVersion);
    // Versions go back only when etcd has been restored. The cached versions then mean nothing.
    if (version < versionBefore) for (const entry of this.#entries.values()) entry.version = 0n;
    const isOvertaken = version >= versionBefore && version <= this.#version && this.#version > versionBefore;
    this.#listedAt = performance.now();
    // If the watch overtook the list, it may have seen the deletion of an object that the list still has.
    for (const [key, entry] of listed)
      if (!isOvertaken || this.#entries.has(key) || !before.has(key))
        this.#set(key, entry.version, entry.cached);
    for (const key of this.keys()) if (!listed.has(key)) this.#set(key, version, undefined);
    if (!isOvertaken) this.#version = version;
  }

  #set(key: string, version: bigint, cached: Cached | undefined): void {
    const before = this.#entries.get(key);
    const isKnown = before && (cached === undefined ? before.version > version : before.version >= version);
    if (isKnown || (!before && cached === undefined)) return;
    if (cached === undefined) this.#entries.delete(key);
    else this.#entries.set(key, { version, cached });
    this.#options.changed?.(key, cached, before?.cached);
  }

  #heard({ type, object }: WatchEvent<T>): void {
    const version = versionOf(object);
    if (version <= this.#version) return;
    this.#version = version;
    if (type !== "BOOKMARK")
      this.#set(keyOf(object.metadata), version, type === "DELETED" ? undefined : this.#options.keep(object));
  }

  async #follow(signal: AbortSignal, onSynced: () => void): Promise<void> {
    const listener = {
      opened: () => this.#tell(undefined),
      heard: (event: WatchEvent<T>) => this.#heard(event),
    };
    for (let failures = 0; !signal.aborted;) {
      let openedAt = Infinity;
      try {
        if (performance.now() - this.#listedAt > (this.#options.relistMs ?? RELIST_MS)) await this.refresh();
        onSynced();
        openedAt = performance.now();
        await this.#kube.watch(this.#resource, this.#options, String(this.#version), listener);
      } catch (error) {
        if (signal.aborted) return;
        if (!(error instanceof ApiError)) throw error;
        // 504 is for a version that the server has not reached.
        if (hasCode(error, 410, 504)) this.#listedAt = -Infinity;
        else this.#tell(error);
      }
      failures = performance.now() - openedAt > SOUND_WATCH_MS ? 0 : failures + 1;
      if (failures > 0) await pause(backoffMs(failures, ...RETRY_MS), signal);
    }
  }

  #tell(trouble: ApiError | undefined): void {
    const isNews = trouble?.message !== this.#trouble?.message;
    this.#trouble = trouble;
    if (isNews) this.#options.trouble?.(trouble);
  }
}

/** Drops the server's and kubectl's bookkeeping, which is often the larger part of an object. */
export function whole<T extends KubeObject>(object: T): T {
  const { managedFields: _fields, ...metadata } = object.metadata as T["metadata"] & {
    managedFields?: unknown;
  };
  delete metadata.annotations?.["kubectl.kubernetes.io/last-applied-configuration"];
  return { ...object, metadata };
}

/** Within one resource, versions are numbers that only grow. */
function versionOf({ metadata }: KubeObject): bigint {
  return BigInt(metadata.resourceVersion ?? 0);
}
