import { setMaxListeners } from "node:events";
import { willDrain, type NodeFacts } from "../../fleet/rollout/facts.ts";
import { Cache, whole, type CacheOptions } from "../client/cache.ts";
import { type Kube, inBatches } from "../client/client.ts";
import { hasCode, type ApiError, ignoring } from "../client/errors.ts";
import {
  LEASES,
  MACHINES_NAMESPACE,
  SECRETS,
  type Lease,
  type Resource,
  type Secret,
} from "../client/resources.ts";
import type { KubeObject } from "../object.ts";
import type { Drain } from "../../model/drain.ts";
import type { Orders } from "../../model/machine.ts";
import { sameValue } from "../../model/value.ts";
import { notInstalled } from "./lookup.ts";
import { nodeFactsOf, NODES, type NodeObject, drainedAmong, podsToEvict } from "./nodes.ts";
import { CONTROLLER_LEASE } from "./observed.ts";
import {
  beatOf,
  type Heartbeat,
  MACHINES,
  MODULES,
  ORDERS,
  ordersIn,
  POOLS,
  type ModuleObject,
  type MachineObject,
  type PoolObject,
} from "./resources.ts";

/** A read-only view of a fleet, kept current until it is closed. It reads no Secret's values. */
export class FleetWatch {
  readonly pools: Cache<PoolObject>;
  readonly machines: Cache<MachineObject>;
  readonly modules: Cache<ModuleObject>;
  readonly beats: Cache<Lease, Heartbeat>;
  readonly nodes: Cache<NodeObject, NodeFacts>;
  readonly orders: Cache<Secret, Orders>;
  readonly leader: Cache<Lease>;
  readonly drains: Drains;
  readonly #opening: Promise<void>[] = [];
  readonly #end = new AbortController();

  /** Rejects if the fleet cannot be read. `changed` is not called for a heartbeat, so look again as time passes too. */
  static async open(kube: Kube, changed: () => void = () => undefined): Promise<FleetWatch> {
    const watch = new FleetWatch(kube, changed);
    await Promise.all(watch.#opening).catch((error: unknown) => {
      watch.close();
      notInstalled(error);
    });
    return watch;
  }

  private constructor(kube: Kube, changed: () => void) {
    const { signal } = this.#end;
    setMaxListeners(0, signal);
    const follow = <T extends KubeObject, Cached>(
      resource: Resource<T>,
      options: CacheOptions<T, Cached>,
      { isOptional = false } = {},
    ): Cache<T, Cached> => {
      let failed: (error: ApiError | undefined) => void;
      const cache = new Cache(kube, resource, signal, {
        changed: (_key, now, before) => void (sameValue(now, before) || changed()),
        ...options,
        trouble: (error) => (failed(error), changed()),
      });
      this.#opening.push(
        new Promise((resolve, reject) => {
          failed = (error) => (isOptional && hasCode(error, 403) ? resolve() : error && reject(error));
          void cache.synced.then(resolve);
        }),
      );
      return cache;
    };
    const namespace = MACHINES_NAMESPACE;
    this.drains = new Drains(kube.until(signal));
    this.pools = follow(POOLS, { keep: whole });
    this.machines = follow(MACHINES, { keep: whole });
    this.modules = follow(MODULES, { keep: whole, metadataOnly: true });
    this.beats = follow(LEASES, { namespace, keep: beatOf, changed: undefined });
    this.nodes = follow(NODES, { keep: nodeFactsOf });
    // For a user who may not list Secrets, each machine's own report says what it was offered.
    this.orders = follow(
      SECRETS,
      { namespace, metadataOnly: true, keep: ({ metadata }) => ordersIn(metadata.annotations?.[ORDERS]) },
      { isOptional: true },
    );
    const leader = {
      namespace: CONTROLLER_LEASE.namespace,
      fieldSelector: `metadata.name=${CONTROLLER_LEASE.name}`,
    };
    this.leader = follow(
      LEASES,
      { ...leader, keep: (lease) => lease, changed: undefined },
      { isOptional: true },
    );
  }

  /** Pods are not watched, so call this before a report that is to name them. */
  lookAtDrains(): Promise<void> {
    const drained = this.machines
      .values()
      .filter(
        ({ metadata, status }) =>
          status?.plan && willDrain({ node: this.nodes.get(metadata.name) }, status.plan),
      );
    return this.drains.look(drained.map(({ metadata }) => metadata.name));
  }

  close(): void {
    this.#end.abort();
  }

  /** Why what it holds may be out of date. */
  get trouble(): string | undefined {
    return [this.pools, this.machines, this.modules, this.beats, this.nodes].find(({ trouble }) => trouble)
      ?.trouble?.message;
  }
}

/** The dashboard looks far more often than a Node's Pods change. */
const FRESH_MS = 10_000;

/** What the drains of some Nodes would evict. Pods are listed only for those, since a cluster may have very many. */
export class Drains {
  readonly #kube: Kube;
  readonly #seen = new Map<string, { drain: Drain; at: number }>();

  constructor(kube: Kube) {
    this.#kube = kube;
  }

  of(node: string): Drain {
    return this.#seen.get(node)?.drain ?? { node };
  }

  async look(nodes: readonly string[]): Promise<void> {
    const since = performance.now() - FRESH_MS;
    await inBatches(
      nodes.filter((node) => (this.#seen.get(node)?.at ?? -Infinity) < since),
      async (node) => {
        const pods = await podsToEvict(this.#kube, node).then(drainedAmong, ignoring(403));
        this.#seen.set(node, { drain: { node, pods }, at: performance.now() });
      },
    );
  }
}
