import type { RenderedPool } from "#fleet/revisions/fleet-renderer.ts";
import { digestOf } from "#fleet/revisions/history.ts";
import { attempt, type ModuleSet } from "#fleet/revisions/selection.ts";
import type { PoolFacts } from "#fleet/rollout/facts.ts";
import { decide, type Decision } from "#fleet/rollout/index.ts";
import { poolFactsOf, statusAfter, type MachineState } from "#fleet/status.ts";
import type { Kube } from "../../client/client.ts";
import { ignoring } from "../../client/errors.ts";
import { MACHINES_NAMESPACE, ownedBy, SECRETS } from "../../client/resources.ts";
import type { Term } from "../term.ts";
import type { ObservedStatus, PoolObject } from "../../fleet/resources.ts";
import { generationsDigest, MACHINES, pack, POOLS, SYNC } from "../../fleet/resources.ts";
import type { ClusterSelection } from "../../fleet/reading.ts";
import { placeOfSnapshot } from "../../fleet/rollback.ts";
import { keyOf } from "../../object.ts";
import { must } from "#model/bug.ts";
import { isTrue } from "#model/condition.ts";
import { Failure } from "#model/diagnostic.ts";
import { sameValue } from "#model/value.ts";
import type { Cordons } from "./cordons.ts";
import type { Deliveries } from "./deliveries.ts";
import { grantEvents, poolEvents } from "./events.ts";
import type { FleetTargets } from "./targets.ts";
import type { PoolCaches } from "./watched.ts";

/** Counts and messages alone are written no more often than this. */
const STATUS_PAUSE_MS = 1000;
/** A rollout that is moving and has heard nothing for this long may have missed an event. */
const SILENCE_MS = 10_000;
const TROUBLE_PAUSE_MS = 500;

export interface Parts {
  term: Term;
  watched: PoolCaches;
  targets: FleetTargets;
  cordons: Cordons;
  deliveries: Deliveries;
}

/** Gathers one pool's facts, stores what the rollout decides, and only then has it carried out. */
export class PoolReconciler {
  readonly #parts: Parts;
  readonly #timings = new Map<string, { writtenAt: number; checkedAt: number }>();
  /** Every heartbeat that expired before this time has been read again. */
  #beatsCheckedAt = Date.now();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async reconcile(name: string): Promise<number | undefined> {
    const { watched, targets, deliveries } = this.#parts;
    // While a watch is down, the caches may be stale, so nothing is decided.
    if (watched.all.some(({ trouble }) => trouble)) return TROUBLE_PAUSE_MS;
    const caughtUp = await this.#catchUp(name);
    const own = await targets.of(name);
    await this.#checkLapsedBeats();
    const pool = watched.pools.get(name);
    if (!pool || !own) return this.#forget(name);
    const isCurrent = [own.selection.pool, caughtUp].every(
      (seen) =>
        seen?.metadata.generation === pool.metadata.generation && seen?.metadata.uid === pool.metadata.uid,
    );
    if (!isCurrent) return 0;
    if ((pool.status?.rollout?.version ?? 1) !== 1)
      throw new Failure("NewerStatus", `the status of pool ${name} is from a newer Lightfoot`);

    const facts = poolFactsOf(own, {
      statuses: new Map(watched.pools.values().map(({ metadata, status }) => [metadata.name, status])),
      machine: (machine) => this.#stateOf(machine),
      now: this.#beatsCheckedAt,
    });
    const decision = decide(facts);
    const postponedMs = await this.#store(pool, own, facts, decision, caughtUp?.metadata.annotations?.[SYNC]);
    deliveries.order(name, { facts, rollout: decision.rollout, targets: own.targets });
    const isMoving = decision.standings.some(({ moving }) => moving);
    const wakeMs = Math.min(decision.wakeAt, targets.staleAt) - Date.now();
    return Math.max(0, Math.min(wakeMs, postponedMs, isMoving ? SILENCE_MS : Infinity));
  }

  /** Refreshes the caches, since an observed generation promises that every earlier write has been seen. */
  async #catchUp(name: string): Promise<PoolObject | undefined> {
    const { watched } = this.#parts;
    const pool = watched.pools.get(name);
    if (!pool) return undefined;
    const { metadata, status } = pool;
    const timing = this.#timing(name);
    const isAsked =
      metadata.generation !== status?.observedGeneration ||
      metadata.annotations?.[SYNC] !== status?.observedSync;
    const isSilent = performance.now() - Math.max(timing.writtenAt, timing.checkedAt) >= SILENCE_MS;
    if (isAsked || (isSilent && isTrue(status?.conditions, "Updating"))) {
      await Promise.all(watched.all.map((cache) => cache.refresh()));
      timing.checkedAt = performance.now();
    }
    return pool;
  }

  /** A silent watch must not make a live agent look dead. */
  async #checkLapsedBeats(): Promise<void> {
    const { aliveUntil, beats } = this.#parts.watched;
    const now = Date.now();
    if ([...aliveUntil.values()].some((until) => until > this.#beatsCheckedAt && until <= now))
      await beats.refresh();
    this.#beatsCheckedAt = Math.max(this.#beatsCheckedAt, now);
  }

  #stateOf(name: string): MachineState | undefined {
    const { watched, cordons } = this.#parts;
    const machine = watched.machines.get(name);
    if (!machine) return undefined;
    const uid = must(machine.metadata.uid, "a Machine's uid");
    return {
      uid,
      orders: watched.secretOf(name)?.orders,
      aliveUntil: watched.aliveUntil.get(uid),
      report: machine.status,
      node: watched.nodes.get(name)?.facts,
      podsLeft: cordons.podsLeft(name),
      losses: cordons.losses(name),
    };
  }

  /** Gives how long until a write that can wait is due. */
  async #store(
    pool: PoolObject,
    own: RenderedPool<ClusterSelection>,
    facts: PoolFacts,
    decision: Decision,
    sync: string | undefined,
  ): Promise<number> {
    const { term, watched } = this.#parts;
    const timing = this.#timing(pool.metadata.name);
    const decided = statusAfter(pool.status, own, facts, decision);
    const observedGeneration = must(pool.metadata.generation, "a Pool's generation");
    const status = {
      ...decided,
      conditions: decided.conditions.map((each) => ({ ...each, observedGeneration })),
      observedGeneration,
      observedModules: generationsDigest(own.selection.modules),
      observedSync: sync,
    };
    const urgency = urgencyOf(pool.status, status);
    if (urgency === "none") return Infinity;
    const waitMs = timing.writtenAt + STATUS_PAUSE_MS - performance.now();
    if (urgency === "later" && waitMs > 0) return waitMs;

    for (const set of own.pinned ? [own.published, own.pinned.used] : [])
      await keepSnapshot(term.kube, watched, pool, set);
    // The version that was read is a precondition, so two controllers cannot both hand out the last slot.
    const stored = await watched.pools.write(
      pool.metadata,
      term.kube.replace(POOLS, { ...pool, status }, "status"),
    );
    timing.writtenAt = performance.now();
    for (const event of poolEvents(pool.status, status)) void term.event(POOLS, pool, event);
    for (const [name, event] of grantEvents(pool.status, status, facts))
      void term.event(MACHINES, watched.machines.get(name) ?? { metadata: { name } }, event);
    if (status.revisions.at(-1)?.name !== pool.status?.revisions?.at(-1)?.name)
      await pruneSnapshots(term.kube, watched, stored);
    return Infinity;
  }

  #timing(name: string): { writtenAt: number; checkedAt: number } {
    if (!this.#timings.has(name))
      this.#timings.set(name, { writtenAt: -Infinity, checkedAt: performance.now() });
    return this.#timings.get(name)!;
  }

  #forget(name: string): number | undefined {
    const { watched, targets, deliveries } = this.#parts;
    if (watched.pools.get(name)) return 0;
    this.#timings.delete(name);
    targets.reader.pools.forget(name);
    deliveries.forget(name);
    return undefined;
  }
}

/** What the rollout acts on, and what people wait for, is written at once. Counts and messages can wait. */
function urgencyOf(before: ObservedStatus | undefined, after: ObservedStatus): "now" | "later" | "none" {
  if (sameValue(before, after)) return "none";
  const essence = (status: ObservedStatus): unknown => [
    status.rollout,
    [status.revision, status.revisions],
    status.generated,
    [status.observedGeneration, status.observedModules, status.observedSync],
    status.conditions?.map((each) => `${each.status} ${each.type === "Updating" ? "" : each.reason}`),
  ];
  return before && sameValue(essence(before), essence(after)) ? "later" : "now";
}

async function keepSnapshot(
  kube: Kube,
  { secretInfos }: PoolCaches,
  pool: PoolObject,
  { digest, modules }: ModuleSet,
): Promise<void> {
  const place = placeOfSnapshot(pool, digest);
  if (secretInfos.get(keyOf(place))) return;
  // Modules that are too large to store cannot be rolled back to. That must not stop those that can be sent.
  const packed = attempt(() => pack({ id: digest, modules }));
  if (packed instanceof Failure) return;
  const metadata = { ...place, ...ownedBy(POOLS, pool) };
  const made = await kube
    .create(SECRETS, {
      metadata,
      type: "lightfoot.dev/modules.v1",
      data: { modules: packed.toString("base64") },
    })
    .catch(ignoring(409));
  await (made ? secretInfos.put(made) : secretInfos.reread(place));
}

/** Deletes only snapshots that the stored status no longer lists, so never the one in use. */
async function pruneSnapshots(kube: Kube, { secretInfos }: PoolCaches, pool: PoolObject): Promise<void> {
  const wanted = new Set(
    pool.status?.revisions.map((revision) => placeOfSnapshot(pool, digestOf(revision)).name),
  );
  for (const { name, owner, resourceVersion } of secretInfos.values())
    if (owner?.uid === pool.metadata.uid && !wanted.has(name))
      await kube
        .delete(SECRETS, { name, namespace: MACHINES_NAMESPACE, resourceVersion })
        .catch(ignoring(409));
}
