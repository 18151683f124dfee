// One pool's rollout. Nothing of it is stored here: it begins from what the machines report, and `decide` does the rest.
import type { Absence, Memo } from "#fleet/exchange.ts";
import { budgetOf, type Member, type PoolFacts } from "#fleet/rollout/facts.ts";
import { conditionsOf, countsOf } from "#fleet/rollout/conditions.ts";
import { decide, review, type Decision } from "#fleet/rollout/index.ts";
import { ordersFor } from "#fleet/rollout/orders.ts";
import { awaitsApproval } from "#fleet/rollout/slots.ts";
import type { Standing } from "#fleet/rollout/standing.ts";
import { isTrue, timestampOf } from "#model/condition.ts";
import { Failure } from "#model/diagnostic.ts";
import { exceeds, type Level } from "#model/disruption.ts";
import {
  isUnderway,
  type GrantAnswer,
  type MachineReport,
  type Orders,
  type ReportedPlan,
} from "#model/machine.ts";
import type { PoolSpec, Rollout, Slot } from "#model/pool.ts";
import { MAX_OPEN } from "./connections.ts";
import type { Instructions, Peer } from "./peer.ts";
import { paceOf, type SitePool } from "./pools.ts";

/** A plan's ID depends on this, and must be the same for `plan` and for `apply`. */
const OFFERED_AT = timestampOf(0);
/** Enough to keep every connection at work. */
const QUEUE_IN_PLAY = 2 * MAX_OPEN;
const LOST = "it has not answered since its update began";

export interface Steering {
  /** In place of the pool's own. */
  allow?: Level;
  /** It goes back to what the machines had, and so needs no canary. */
  isRollback?: boolean;
  /** It only shows how things stand, so a halt is not lifted. */
  isStatus?: boolean;
}

export class PoolRun {
  readonly pool: SitePool;
  /** The IDs of the plans that a person has approved. */
  readonly approved = new Set<string>();
  facts!: PoolFacts;
  decision!: Decision;
  /** The orders that each machine was last sent. */
  readonly sent = new Map<Peer, Orders>();
  /** The grants whose answers we are waiting for. */
  readonly underway = new Map<Peer, GrantAnswer>();
  readonly #steering: Steering;
  readonly #granted = new Set<string>();
  readonly #absences: Absence[];
  #rollout: Rollout | undefined;
  #members = new Map<string, Member>();
  #slots = new Map<string, Slot>();

  constructor(pool: SitePool, steering: Steering) {
    this.pool = pool;
    this.#steering = steering;
    const silent = new Set(pool.peers.flatMap(({ name, sight }) => (sight ? [] : name)));
    const noted = pool.peers.flatMap(({ sight }) => sight?.memo.absences ?? []);
    this.#absences = noted.filter(({ machine }) => silent.delete(machine));
  }

  get spec(): PoolSpec {
    const { spec, peers } = this.pool;
    return {
      ...spec,
      allow: this.#steering.allow ?? spec.allow,
      maxUnavailable: budgetOf(spec, peers.length),
    };
  }

  get rollout(): Rollout {
    return this.decision.rollout;
  }

  get hasRun(): boolean {
    return this.#rollout !== undefined;
  }

  get isHalted(): boolean {
    return this.#rollout?.halt !== undefined;
  }

  /** Opens the slots of those whose turn it is. Only a decision that `isWhole` tells how every machine stands. */
  advance({ isWhole }: { isWhole: boolean }): void {
    this.facts = this.#factsNow(isWhole ? this.pool.peers : this.#inPlay());
    this.decision = decide(this.facts);
    this.#rollout = this.decision.rollout;
    this.#members = new Map(this.facts.members.map((member) => [member.name, member]));
    this.#slots = new Map(this.rollout.slots.map((slot) => [slot.machine, slot]));
    for (const machine of this.#slots.keys()) this.#granted.add(machine);
  }

  /**
   * How things stand, with no slot opened. A status also shows the halt that a machine remembers. That counts as a failed
   * soak, so that a machine which has gone back is still Degraded.
   */
  review(): void {
    const [halt] = (this.#steering.isStatus ? this.pool.peers : []).flatMap(({ name, sight }) =>
      sight?.memo.halt === undefined
        ? []
        : { machine: name, revision: "", message: sight.memo.halt, soakFailedAt: OFFERED_AT },
    );
    const rollout = this.#rollout ?? { version: 1, id: "", slots: [], canaries: [], proven: true, halt };
    const facts = (this.facts = { ...this.#factsNow(this.pool.peers), before: rollout });
    const standings = review(facts).map((standing, index): Standing => {
      const { trouble } = this.pool.peers[index]!;
      const cause = trouble && { reason: "AgentUnreachable" as const, message: trouble.message };
      return cause ? { ...standing, isUpdated: false, stalled: cause, unready: cause } : standing;
    });
    // In a cluster, no machine waits for its turn while none moves.
    const conditions = conditionsOf(standings, [], rollout, facts).map((each, _index, all) =>
      each.reason === "Updated" && !isTrue(all, "Updated") ? { ...each, reason: "Unfinished" } : each,
    );
    this.decision = { rollout, standings, conditions, counts: countsOf(standings), wakeAt: Infinity };
  }

  /**
   * Leaves out the machines that are well and done, and the end of the queue. They bear on no decision, and with them each
   * answer would cost as much as the fleet is large.
   */
  #inPlay(): Peer[] {
    const canaries = new Set(this.#rollout?.canaries);
    let room = Math.max(QUEUE_IN_PLAY - this.#slots.size, 1);
    return this.pool.peers.filter((peer) => {
      const { name, answer, sight, trouble } = peer;
      if (trouble || canaries.has(name) || this.#slots.has(name)) return true;
      if (!answer) return sight?.unwell !== undefined || isUnderway(sight?.grant);
      const { unwell, previous, state, plan } = answer.report;
      if (unwell || previous || (state !== "Ready" && state !== "Pending")) return true;
      return plan !== undefined && !this.awaitsApproval(plan) && room-- > 0;
    });
  }

  /** With `allow`, whether it would at that level, whatever has been approved. */
  awaitsApproval(plan: ReportedPlan, allow?: Level): boolean {
    if (!allow && this.approved.has(plan.id)) return false;
    const spec = { ...this.pool.spec, allow: allow ?? this.#steering.allow ?? this.pool.spec.allow };
    return awaitsApproval({ name: "", uid: "" }, plan, spec);
  }

  #factsNow(peers: readonly Peer[]): PoolFacts {
    const approved = peers
      .flatMap(({ answer }) => answer?.report.plan?.id ?? [])
      .filter((id) => this.approved.has(id));
    return {
      spec: { ...this.spec, approved },
      rolloutId: "this command",
      isKnownGood: this.#steering.isRollback,
      before: this.#rollout,
      members: peers.map((peer) => this.#memberOf(peer)),
      now: Date.now(),
    };
  }

  slotOf({ name }: Peer): Slot | undefined {
    return this.#slots.get(name);
  }

  /** A canary of an earlier command stays one, or it would forget what it can go back to. */
  firstInstructions(peer: Peer): Instructions {
    const soak = peer.sight?.isOnTrial || undefined;
    const orders = { version: 1, pool: this.pool.name, revision: "", offeredAt: OFFERED_AT, soak } as const;
    return this.instructions(peer, orders, this.memoFor(peer, this.#absences));
  }

  ordersOf(peer: Peer): Orders | undefined {
    const member = this.#members.get(peer.name);
    if (member?.target === undefined || !peer.answer) return undefined;
    const before = { ...this.sent.get(peer)!, revision: member.target };
    const recipient = {
      member: { ...member, report: peer.answer.report },
      slot: this.slotOf(peer),
      before,
      overrides: [],
    };
    const orders = ordersFor(this.pool.name, recipient, this.rollout, this.facts);
    return orders && { ...orders, revision: "", grant: recipient.slot && orders.grant };
  }

  /** Notes the orders as sent. */
  instructions(peer: Peer, orders: Orders, memo: Memo): Instructions {
    const { allow, rebootTimeout } = this.spec;
    this.sent.set(peer, orders);
    return { orders, memo, allow, rebootTimeout };
  }

  /** The machines that a later command may be unable to reach because of us. */
  absences(): Absence[] {
    const lost = new Set(this.pool.peers.flatMap(({ name, trouble }) => (trouble?.isAmidChange ? name : [])));
    const slots = this.rollout.slots.filter(({ machine, level }) => level === "cutover" || lost.has(machine));
    return [...this.#absences, ...slots.map(({ machine, since }) => ({ machine, since }))];
  }

  /** A machine that is not among the keepers only drops the absences that have ended. */
  memoFor({ name, sight, isChosen }: Peer, absences: readonly Absence[], { isKeeper = false } = {}): Memo {
    const had = sight?.memo ?? {};
    const others = absences.filter(
      ({ machine }) =>
        machine !== name && (isKeeper || had.absences?.some((each) => each.machine === machine)),
    );
    const noted = { absences: others.length > 0 ? others : undefined };
    if (!isChosen) return { ...had, ...noted };
    const { isDeclared, name: pool, spec, isRemembered } = this.pool;
    const halt = this.#rollout?.halt;
    return {
      pool: isRemembered ? had.pool : isDeclared ? { name: pool, pace: paceOf(spec) } : undefined,
      halt: halt?.machine === name ? halt.message : undefined,
      ...noted,
    };
  }

  #memberOf(peer: Peer): Member {
    const { name, answer, trouble, offering, sight } = peer;
    const member = { name, uid: name, aliveUntil: Infinity, otherPools: this.pool.otherPools.get(name) };
    if (trouble) {
      const isOnTrial = peer.done.length > 0 && this.#rollout?.canaries.includes(name);
      const isDown =
        trouble.isAmidChange || isOnTrial || this.#absences.some(({ machine }) => machine === name);
      // Nothing says that any other unreachable machine is down, so it stops no other, and gives up a slot that it had.
      if (!isDown) return answer ? { ...member, uid: "", hasLeft: true } : member;
      const unwell = trouble.isAmidChange ? LOST : undefined;
      const report = answer && { ...answer.report, plan: undefined, unwell };
      return { ...member, aliveUntil: 0, target: answer?.target, report };
    }
    if (!answer) {
      const renderFailure = offering instanceof Failure ? offering.message : undefined;
      const report =
        sight &&
        ({
          modules: [],
          grant: sight.grant?.phase === "Failed" ? undefined : sight.grant,
          unwell: sight.unwell,
        } as unknown as MachineReport);
      return { ...member, renderFailure, report };
    }
    return { ...member, target: answer.target, report: { ...answer.report, grant: this.#grantOf(peer) } };
  }

  /**
   * A pool that is resumed tries the machine that failed last. A new command tries it first, as if another revision had
   * failed, so that a bad change reaches no second machine however often it is applied.
   */
  #grantOf(peer: Peer): GrantAnswer | undefined {
    const grant = this.underway.get(peer) ?? peer.answer?.report.grant;
    return grant?.phase === "Failed" && !this.#granted.has(peer.name) ? { ...grant, revision: "" } : grant;
  }
}

export function takesDown({ answer }: Peer): boolean {
  return exceeds(answer?.report.plan?.level ?? "none", "reload");
}
