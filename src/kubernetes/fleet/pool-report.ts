import { setMaxListeners } from "node:events";
import { poolReport, type MachineView } from "#fleet/report.ts";
import { willDrain, type NodeFacts } from "#fleet/rollout/facts.ts";
import { Cache, whole, type CacheOptions } from "../client/cache.ts";
import { inBatches, type Kube } from "../client/client.ts";
import { hasCode, ignoring, type ApiError } from "../client/errors.ts";
import type { ApiResource, Lease, Secret } from "../client/resources.ts";
import { LEASES, MACHINES_NAMESPACE, SECRETS } from "../client/resources.ts";
import { keyOf, type KubeObject } from "../object.ts";
import { must } from "#model/bug.ts";
import type { Drain } from "#model/pool.ts";
import type { Orders } from "#model/machine.ts";
import type { PoolReport } from "#model/pool-report.ts";
import { sameValue } from "#model/value.ts";
import {
  beatOf,
  expiryOf,
  generationsDigest,
  type Heartbeat,
  type MachineObject,
  MACHINES,
  type ModuleObject,
  MODULES,
  noSuch,
  notInstalled,
  ORDERS,
  ordersIn,
  placeOfMachine,
  type PoolObject,
  POOLS,
} from "./resources.ts";
import { drainedAmong, nodeFactsOf, NODES, podsToEvict, type NodeObject } from "./nodes.ts";
import { CONTROLLER_LEASE, hasLeader, isObserved } from "./observed.ts";
import { overridesOf } from "./overrides.ts";
import { ObjectReader } from "./reading.ts";

const reader = new ObjectReader();

export function poolReports(watch: FleetWatch, now: number): PoolReport[] {
  return reader
    .select(watch.pools.values(), watch.modules.values(), watch.machines.values())
    .map((selection) => {
      const { pool, modules } = selection;
      const current = isObserved(pool) && pool.status?.observedModules === generationsDigest(modules);
      return poolReport(selection, {
        machine: (name) => viewOf(watch, name),
        paused: pool.spec?.paused === true,
        current,
        warnings: warningsOf(watch, current, now),
        now,
      });
    });
}

function warningsOf(watch: FleetWatch, isCurrent: boolean, now: number): string[] {
  if (watch.trouble) return [`this may be out of date: ${watch.trouble}`];
  if (!watch.leader.trouble && !hasLeader(watch.leader.get(keyOf(CONTROLLER_LEASE)), now))
    return ["no controller is running, so nothing moves and the conditions may be out of date"];
  return isCurrent ? [] : ["the controller has not yet seen the latest change"];
}

function viewOf(watch: FleetWatch, name: string): MachineView {
  const machine = must(watch.machines.get(name), "a selected Machine");
  const key = keyOf(placeOfMachine(name));
  const beat = watch.beats.get(key);
  return {
    uid: must(machine.metadata.uid, "a Machine's uid"),
    orders: watch.orders.get(key),
    aliveUntil: beat && expiryOf(beat),
    report: machine.status,
    node: watch.nodes.get(name),
    overrides: overridesOf(machine),
    drain: watch.drains.of(name),
  };
}

export async function watching<T>(kube: Kube, work: (watch: FleetWatch) => Promise<T> | T): Promise<T> {
  const watch = await FleetWatch.open(kube);
  try {
    await watch.lookAtDrains();
    return await work(watch);
  } finally {
    watch.close();
  }
}

export function reportOn(watch: FleetWatch, name: string): PoolReport {
  const report = poolReports(watch, Date.now()).find((each) => each.name === name);
  if (report) return report;
  throw noSuch("Pool", name, watch.pools.keys());
}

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
      resource: ApiResource<T>,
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
class Drains {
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
