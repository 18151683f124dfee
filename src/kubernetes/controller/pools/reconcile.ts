import { STOPPED, type Member, type PoolFacts } from "../../../fleet/rollout/facts.ts";
import { decide, type Decision } from "../../../fleet/rollout/index.ts";
import { statusOf, turnsToKnownGood, urgencyOf } from "../../../fleet/status.ts";
import type { Term } from "../term.ts";
import { MACHINES, POOLS, SYNC, type PoolObject } from "../../fleet/resources.ts";
import { isTrue } from "../../../model/condition.ts";
import { Failure } from "../../../model/diagnostic.ts";
import type { Cordons } from "./cordons.ts";
import type { Deliveries } from "./deliveries.ts";
import { grantEvents, poolEvents } from "./events.ts";
import { keepSnapshot, pruneSnapshots } from "./snapshots.ts";
import type { FleetTargets, PoolTargets } from "./targets.ts";
import type { Watched } from "./watched.ts";

/** Counts and messages alone are written no more often than this. */
const STATUS_PAUSE_MS = 1000;
/** A rollout that is moving and has heard nothing for this long may have missed an event. */
const SILENCE_MS = 10_000;
const TROUBLE_PAUSE_MS = 500;

export interface Parts {
  term: Term;
  watched: Watched;
  targets: FleetTargets;
  cordons: Cordons;
  deliveries: Deliveries;
}

/** Gathers one pool's facts, stores what the rollout decides, and only then has it carried out. */
export class PoolReconciler {
  readonly #parts: Parts;
  readonly #timings = new Map<string, { writtenAt: number; checkedAt: number }>();
  /** Each heartbeat that lapsed before this has been read again. */
  #beatsCheckedAt = Date.now();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async reconcile(name: string): Promise<number | undefined> {
    const { watched, targets, deliveries } = this.#parts;
    // What was heard before contact was lost is no ground for saying anything new.
    if (watched.all.some(({ trouble }) => trouble)) return TROUBLE_PAUSE_MS;
    const caughtUp = await this.#catchUp(name);
    const own = await targets.of(name);
    await this.#checkLapsedBeats();
    const pool = watched.pools.get(name);
    if (!pool || !own) return this.#forget(name);
    const isCurrent = [own.pool, caughtUp].every(
      (seen) =>
        seen?.metadata.generation === pool.metadata.generation && seen?.metadata.uid === pool.metadata.uid,
    );
    if (!isCurrent) return 0;
    if ((pool.status?.rollout?.version ?? 1) !== 1)
      throw new Failure("NewerStatus", `the status of pool ${name} is from a newer Lightfoot`);

    const facts = this.#factsOf(pool, own);
    const decision = decide(facts);
    const postponedMs = await this.#store(pool, own, facts, decision, caughtUp?.metadata.annotations?.[SYNC]);
    deliveries.order(name, { facts, rollout: decision.rollout, targets: own.targets });
    const isMoving = decision.standings.some(({ moving }) => moving);
    const wakeMs = Math.min(decision.wakeAt, targets.staleAt) - Date.now();
    return Math.max(0, Math.min(wakeMs, postponedMs, isMoving ? SILENCE_MS : Infinity));
  }

  /** Before a generation is called observed, all that was written before it must have been seen. */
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

  #factsOf(pool: PoolObject, own: PoolTargets): PoolFacts {
    const { name } = pool.metadata;
    const before = pool.status?.rollout;
    const spec = own.spec instanceof Failure ? STOPPED : own.spec;
    const elsewhere = new Map(
      this.#parts.watched.pools
        .values()
        .flatMap(({ metadata, status }) =>
          metadata.name === name
            ? []
            : (status?.rollout?.slots ?? []).map(({ machine }) => [machine, metadata.name] as const),
        ),
    );
    const members = own.machines.flatMap(({ name: machine, otherPools, document }) => {
      const holder = elsewhere.get(machine);
      const target = document instanceof Failure ? document : own.targets.get(machine);
      const rendered = target instanceof Failure ? { renderFailure: target.message } : { target: target?.id };
      return this.#memberOf(machine, {
        ...rendered,
        otherPools: holder && otherPools.length === 0 ? [holder] : otherPools,
      });
    });
    const selected = new Set(members.map((member) => member.name));
    const leavers = (before?.slots ?? []).flatMap(({ machine }) =>
      selected.has(machine) ? [] : this.#memberOf(machine, { hasLeft: true }),
    );
    return {
      spec,
      before,
      rolloutId: own.rolloutId,
      modulesDigest: own.modulesDigest,
      repeatsFailure: own.repeatsFailure,
      renderFailure: own.failure,
      isKnownGood: turnsToKnownGood(pool, own),
      rolledBack: own.pinned?.rolledBack ?? pool.status?.rolledBack,
      members: [...members, ...leavers],
      now: this.#beatsCheckedAt,
    };
  }

  #memberOf(name: string, known: Partial<Member>): Member[] {
    const { watched, cordons } = this.#parts;
    const machine = watched.machines.get(name);
    if (!machine) return [];
    const { uid = "" } = machine.metadata;
    const orders = watched.envelopeOf(name)?.orders;
    return [
      {
        name,
        uid,
        ...known,
        offeredAt: orders && orders.revision === known.target ? Date.parse(orders.offeredAt) : undefined,
        aliveUntil: watched.aliveUntil.get(uid),
        report: machine.status,
        node: watched.nodes.get(name)?.facts,
        podsLeft: cordons.podsLeft(name),
        losses: cordons.losses(name),
      },
    ];
  }

  /** Gives how long until a write that can wait is due. */
  async #store(
    pool: PoolObject,
    own: PoolTargets,
    facts: PoolFacts,
    decision: Decision,
    sync: string | undefined,
  ): Promise<number> {
    const { term, watched } = this.#parts;
    const timing = this.#timing(pool.metadata.name);
    const status = statusOf(pool, own, facts, decision, sync);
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
    for (const happening of poolEvents(pool.status, status)) void term.event(POOLS, pool, happening);
    for (const [name, happening] of grantEvents(pool.status, status, facts))
      void term.event(MACHINES, watched.machines.get(name) ?? { metadata: { name } }, happening);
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
    targets.selector.pools.forget(name);
    deliveries.forget(name);
    return undefined;
  }
}
