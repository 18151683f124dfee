import type { NodeFacts } from "#fleet/rollout/facts.ts";
import { whole, type Cache } from "../../client/cache.ts";
import {
  CONFIG_MAPS,
  LEASES,
  MACHINES_NAMESPACE,
  SECRETS,
  SYSTEM_NAMESPACE,
  type ConfigMap,
  type Lease,
  type Secret,
} from "../../client/resources.ts";
import type { Term } from "../term.ts";
import { nodeFactsOf, NODES, type NodeObject } from "../../fleet/nodes.ts";
import {
  readConfigMap,
  readSecret,
  specVersion,
  withManagers,
  type SystemObject,
} from "../../fleet/reading.ts";
import {
  beatOf,
  MACHINES,
  MODULES,
  ORDERS,
  ordersIn,
  OUR_CORDON,
  placeOfMachine,
  POOLS,
  PREVIEW_PREFIX,
  PROGRAMS,
  RECIPES,
  type Heartbeat,
  type MachineObject,
  type ModuleObject,
  type PoolObject,
} from "../../fleet/resources.ts";
import { keyOf, type KubeObject, type OwnerReference } from "../../object.ts";
import type { Orders } from "#model/machine.ts";
import { sameValue } from "#model/value.ts";

/** Everything is listed again this often, in case an event was lost. */
const RELIST_MS = 50_000;

/** A Secret of the machines' namespace, without its values. */
export interface SecretInfo {
  name: string;
  resourceVersion?: string;
  owner?: OwnerReference;
  text?: string;
  orders?: Orders;
  /** By ID: when each preview expires. */
  previews: [string, number][];
}

export interface KnownNode {
  facts: NodeFacts;
  isMarked: boolean;
  resourceVersion?: string;
}

interface WatchListener {
  /** What revisions are rendered from has changed. A burst of `isPublished` changes is one publication. */
  inputs(change: { isPublished: boolean }): void;
  pool(name: string): void;
  machine(name: string): void;
  node(name: string): void;
  secret(secret: SecretInfo): void;
}

/** The caches of all that pools depend on. */
export class PoolCaches {
  readonly pools: Cache<PoolObject>;
  readonly modules: Cache<ModuleObject>;
  readonly programs: Cache<ModuleObject>;
  readonly recipes: Cache<ModuleObject>;
  readonly machines: Cache<MachineObject>;
  readonly secrets: Cache<Secret, SystemObject>;
  readonly configs: Cache<ConfigMap, SystemObject>;
  readonly secretInfos: Cache<Secret, SecretInfo>;
  readonly nodes: Cache<NodeObject, KnownNode>;
  readonly beats: Cache<Lease, Heartbeat & { machine: string; uid: string }>;
  /** By the Machine's uid. */
  readonly aliveUntil = new Map<string | undefined, number>();

  constructor(term: Term, listener: WatchListener) {
    const relistMs = RELIST_MS;
    this.pools = watchPools(term, listener);
    const published = {
      relistMs,
      keep: withManagers,
      changed: (_name: string, now?: ModuleObject, before?: ModuleObject) =>
        void (hasNewSpec(now, before) && listener.inputs({ isPublished: true })),
    };
    this.modules = term.cache(MODULES, published);
    this.programs = term.cache(PROGRAMS, published);
    this.recipes = term.cache(RECIPES, published);
    this.machines = term.cache(MACHINES, {
      relistMs,
      keep: whole,
      changed: (name, now, before) => {
        if (hasNewSpec(now, before) || !sameValue(now?.status?.facts, before?.status?.facts))
          listener.inputs({ isPublished: false });
        listener.machine(name);
      },
    });
    const sources = {
      relistMs,
      namespace: SYSTEM_NAMESPACE,
      changed: (_key: string, now?: SystemObject, before?: SystemObject) =>
        listener.inputs({ isPublished: "document" in (now ?? before)! }),
    };
    this.secrets = term.cache(SECRETS, { ...sources, keep: (secret) => readSecret(whole(secret)) });
    this.configs = term.cache(CONFIG_MAPS, { ...sources, keep: readConfigMap });
    this.secretInfos = term.cache(SECRETS, {
      relistMs,
      namespace: MACHINES_NAMESPACE,
      metadataOnly: true,
      keep: infoOf,
      changed: (_key, now, before) => listener.secret((now ?? before)!),
    });
    this.nodes = watchNodes(term, listener);
    this.beats = watchBeats(term, listener, this.aliveUntil);
  }

  secretOf(machine: string): SecretInfo | undefined {
    return this.secretInfos.get(keyOf(placeOfMachine(machine)));
  }

  get all(): Pick<Cache<Secret>, "synced" | "trouble" | "refresh">[] {
    const { pools, modules, programs, recipes, machines, secrets, configs, secretInfos, nodes, beats } = this;
    return [pools, modules, programs, recipes, machines, secrets, configs, secretInfos, nodes, beats];
  }
}

function hasNewSpec(now: KubeObject | undefined, before: KubeObject | undefined): boolean {
  return (now && specVersion(now)) !== (before && specVersion(before));
}

function watchPools(term: Term, listener: WatchListener): PoolCaches["pools"] {
  return term.cache(POOLS, {
    relistMs: RELIST_MS,
    keep: whole,
    changed: (name, now, before) => {
      // A new pool, selector or variable may have come just ahead of its modules.
      const [is, was] = [now, before].map((pool) => [pool?.spec?.moduleSelector, pool?.spec?.vars]);
      if (hasNewSpec(now, before)) listener.inputs({ isPublished: !sameValue(is, was) });
      listener.pool(name);
      for (const { machine } of [now, before].flatMap((pool) => pool?.status?.rollout?.slots ?? []))
        listener.node(machine);
    },
  });
}

function watchNodes(term: Term, listener: WatchListener): PoolCaches["nodes"] {
  return term.cache(NODES, {
    relistMs: RELIST_MS,
    pageSize: 100,
    keep: (node): KnownNode => ({
      facts: nodeFactsOf(node),
      isMarked: node.metadata.annotations?.[OUR_CORDON] !== undefined,
      resourceVersion: node.metadata.resourceVersion,
    }),
    changed: (name, now, before) => {
      if (sameValue(now?.facts, before?.facts) && now?.isMarked === before?.isMarked) return;
      listener.node(name);
      listener.machine(name);
    },
  });
}

function watchBeats(
  term: Term,
  listener: WatchListener,
  aliveUntil: PoolCaches["aliveUntil"],
): PoolCaches["beats"] {
  return term.cache(LEASES, {
    namespace: MACHINES_NAMESPACE,
    keep: (lease) => {
      const [beat, owner] = [beatOf(lease), lease.metadata.ownerReferences?.[0]];
      return beat && owner && { ...beat, machine: owner.name, uid: owner.uid };
    },
    changed: (_key, beat, before) => {
      if (!beat) return void aliveUntil.delete(before?.uid);
      if (beat.mark === before?.mark) return;
      const now = Date.now();
      const wasAlive = now < (aliveUntil.get(beat.uid) ?? 0);
      // A heartbeat that we saw arrive is timed by our own clock. Only the first one relies on the server's.
      aliveUntil.set(beat.uid, (before ? now : Math.min(now, beat.at)) + beat.lastsMs);
      if (!wasAlive || beat.lastsMs !== before?.lastsMs) listener.machine(beat.machine);
    },
  });
}

function infoOf({ metadata }: Secret): SecretInfo {
  const { name, resourceVersion, annotations = {}, ownerReferences } = metadata;
  const previews = Object.entries(annotations).flatMap(([key, expires]): [string, number][] =>
    key.startsWith(PREVIEW_PREFIX) ? [[key.slice(PREVIEW_PREFIX.length), Date.parse(expires) || 0]] : [],
  );
  const text = annotations[ORDERS];
  return { name, resourceVersion, owner: ownerReferences?.[0], text, orders: ordersIn(text), previews };
}
