// Keeps each machine's orders as its pool has decided, until nothing more can move.
import type { Memo } from "#fleet/exchange.ts";
import { isUpdated } from "#fleet/rollout/facts.ts";
import type { Orders } from "#model/machine.ts";
import { sameValue } from "#model/value.ts";
import type { Watcher } from "./connections.ts";
import type { Peer, Terms } from "./peer.ts";
import type { PoolRun } from "./pool-run.ts";
import { keepersAmong } from "./survey.ts";

/** How often a canary is asked about its soak, and the others that are connected about their health. */
const POLL_MS = { soak: 1000, health: 10_000 };
/** A machine that something else keeps changing would otherwise be granted plan after plan. */
const MAX_GRANTS = 8;

const ENDINGS = { Done: "updated", Failed: "failed", Declined: "did not begin", Applying: "", Rebooting: "" };

export class Rollouts {
  readonly #runs: readonly PoolRun[];
  readonly #terms: Terms;
  readonly #watcher: Watcher;
  readonly #busy = new Set<Peer>();
  readonly #heardAt = new Map<Peer, number>();
  readonly #grants = new Map<Peer, number>();
  readonly #told = new Set<string>();
  readonly #began = performance.now();
  #wake = (): void => undefined;
  #error: unknown;

  constructor(runs: readonly PoolRun[], terms: Terms, watcher: Watcher) {
    this.#runs = runs;
    this.#terms = terms;
    this.#watcher = watcher;
  }

  async run(): Promise<void> {
    for (;;) {
      for (const run of this.#runs) this.#step(run);
      const members = this.#runs.flatMap(({ facts }) => facts.members.filter(({ target }) => target));
      this.#watcher.tally(members.filter(isUpdated).length, members.length, "updated");
      if (this.#busy.size === 0 && !this.#runs.some(({ rollout }) => rollout.soakingSince)) return;
      const dueMs = Math.min(...this.#runs.map(({ decision }) => decision.wakeAt)) - Date.now();
      const timer = setTimeout(() => this.#wake(), Math.min(dueMs, POLL_MS.soak));
      await new Promise<void>((resolve) => (this.#wake = resolve));
      clearTimeout(timer);
      if (this.#error) throw this.#error;
    }
  }

  #step(run: PoolRun): void {
    run.advance();
    this.#tell(run);
    const { peers } = run.pool;
    const { slots, canaries } = run.rollout;
    const keepers = keepersAmong(peers);
    const absences = run.absences();
    const memoOf = (peer: Peer): Memo => run.memoFor(peer, absences, { isKeeper: keepers.includes(peer) });
    const isStale = (peer: Peer): boolean => !sameValue(memoOf(peer), peer.sight?.memo);
    // Before a change begins, we must hold the pool, and the keepers must know of a machine that may go silent.
    const isUnprepared = (peer: Peer): boolean =>
      !run.underway.has(peer) && (!peer.connection.isLocked || (absences.length > 0 && isStale(peer)));
    const mayGrant = !keepers.some(isUnprepared);
    const onTrial = new Set(canaries);

    for (const peer of peers) {
      const isKeeper = keepers.includes(peer);
      peer.connection.isPinned = isKeeper || onTrial.has(peer.name);
      if (this.#busy.has(peer) || peer.trouble || !peer.sight) continue;
      const [orders, memo] = [run.ordersOf(peer), memoOf(peer)];
      const quietMs = performance.now() - (this.#heardAt.get(peer) ?? this.#began);
      const isNew =
        orders && !orders.grant && !sameValue(orders, { ...run.sent.get(peer), grant: undefined });
      if (orders?.grant && mayGrant) this.#grant(run, peer, memo);
      else if (isNew || (orders?.soaking && quietMs >= POLL_MS.soak))
        this.#start(peer, orders.soaking ? "soaking" : "planning", () =>
          peer.order(run.instructions(peer, orders, memo), this.#terms),
        );
      else if (
        isStale(peer) &&
        (peer.sight.modules.length > 0 || !sameValue(memo.absences, peer.sight.memo.absences))
      )
        this.#start(peer, "noting the pool's state", () => peer.remember(memo, this.#terms));
      else if (isKeeper && slots.length > 0 && !peer.connection.isLocked)
        this.#start(peer, "taking the lock", () => peer.lock(this.#terms.lockWaitMs));
      else if (this.#busy.size > 0 && peer.connection.isOpen && quietMs >= POLL_MS.health)
        this.#start(peer, "checking its health", () => checkHealth(peer));
    }
  }

  /** The orders are made once there is a connection, since the pool may have halted while it waited for one. */
  #grant(run: PoolRun, peer: Peer, memo: Memo): void {
    const { number, revision, level } = run.slotOf(peer)!;
    const count = (this.#grants.get(peer) ?? 0) + 1;
    this.#grants.set(peer, count);
    if (count > MAX_GRANTS) {
      peer.trouble = {
        reason: "MachineChanged",
        message: "its plan keeps changing, so something else is changing it",
      };
      return void setImmediate(() => this.#wake());
    }
    run.underway.set(peer, { number, revision, phase: "Applying" });
    const isBack = run.ordersOf(peer)?.goBack;
    const role = run.rollout.canaries.includes(peer.name) ? " as a canary" : "";
    const activity = `${isBack ? "going back" : `applying${role}`} (level ${level})`;
    const work = async (): Promise<void> => {
      this.#watcher.event(peer.name, activity);
      await peer.order(run.instructions(peer, run.ordersOf(peer) as Orders, memo), this.#terms);
      const { phase = "Declined", message } = peer.answer?.report.grant ?? {};
      const ending = isBack && phase === "Done" ? "went back" : ENDINGS[phase];
      this.#watcher.event(peer.name, message ? `${ending}: ${message}` : ending);
    };
    this.#start(peer, activity, work, () => run.underway.delete(peer));
  }

  #start(peer: Peer, activity: string, work: () => Promise<void>, endGrant?: () => void): void {
    this.#busy.add(peer);
    void peer
      .attempt(activity, work, { isChange: endGrant !== undefined })
      .catch((error: unknown) => (this.#error ??= error))
      .finally(() => {
        endGrant?.();
        this.#busy.delete(peer);
        this.#heardAt.set(peer, performance.now());
        this.#wake();
      });
  }

  #tell({ rollout: { halt, soakingSince, canaries }, spec }: PoolRun): void {
    const once = (machine: string, key: string, text: string): void => {
      if (!this.#told.has(`${machine} ${key}`)) this.#watcher.event(machine, text);
      this.#told.add(`${machine} ${key}`);
    };
    if (halt) once(halt.machine, "halt", `halts the rollout: ${halt.message}`);
    if (soakingSince)
      for (const name of canaries) once(name, soakingSince, `soaking for ${spec.canary!.soak / 1000} s`);
  }
}

async function checkHealth(peer: Peer): Promise<void> {
  await peer.look({ withHealth: true });
  if (peer.answer) peer.answer.report.unwell = peer.sight?.unwell?.slice(0, 1024);
}
