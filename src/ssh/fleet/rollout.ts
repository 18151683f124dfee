// Keeps each machine's orders as its pool has decided, until nothing more can move.
import type { Memo } from "#fleet/exchange.ts";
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
  /** The machines that need nothing until they get a slot. In a large fleet that is nearly all. */
  readonly #atRest = new Set<Peer>();
  readonly #began = performance.now();
  #changedAt = -Infinity;
  #wake = (): void => undefined;
  #error: unknown;

  constructor(runs: readonly PoolRun[], terms: Terms, watcher: Watcher) {
    this.#runs = runs;
    this.#terms = terms;
    this.#watcher = watcher;
  }

  async run(): Promise<void> {
    const offered = this.#runs.flatMap(({ pool }) => pool.peers.filter(({ answer }) => answer));
    for (;;) {
      const isStill = (): boolean =>
        this.#busy.size === 0 && !this.#runs.some(({ rollout }) => rollout.soakingSince);
      for (const run of this.#runs) this.#step(run, { isWhole: false });
      if (isStill()) for (const run of this.#runs) this.#step(run, { isWhole: true });
      if (isStill()) return;
      this.#watcher.tally(offered.filter((peer) => peer.isUpdated).length, offered.length, "updated");
      const dueMs = Math.min(...this.#runs.map(({ decision }) => decision.wakeAt)) - Date.now();
      const timer = setTimeout(() => this.#wake(), Math.min(dueMs, POLL_MS.soak));
      await new Promise<void>((resolve) => (this.#wake = resolve));
      clearTimeout(timer);
      if (this.#error) throw this.#error;
    }
  }

  #step(run: PoolRun, extent: { isWhole: boolean }): void {
    run.advance(extent);
    this.#tell(run);
    const keepers = keepersAmong(run.pool.peers);
    const absences = run.absences();
    const memoOf = (peer: Peer): Memo => run.memoFor(peer, absences, { isKeeper: keepers.includes(peer) });
    // Before a change begins, we must hold the pool, and the keepers must know of a machine that may go silent.
    const isPrepared = (peer: Peer): boolean =>
      run.underway.has(peer) ||
      (peer.connection.isLocked && sameValue(memoOf(peer).absences, peer.sight?.memo.absences));
    const mayGrant = keepers.every(isPrepared);
    const canaries = new Set(run.rollout.canaries);

    for (const peer of run.pool.peers) {
      const { connection } = peer;
      connection.isPinned = keepers.includes(peer) || canaries.has(peer.name);
      if (connection.isPinned || connection.isOpen || run.slotOf(peer) || isUnwell(peer))
        this.#atRest.delete(peer);
      if (this.#atRest.has(peer) || this.#busy.has(peer) || peer.trouble || !peer.sight) continue;
      const [orders, memo] = [run.ordersOf(peer), memoOf(peer)];
      if (orders?.grant && mayGrant) this.#grant(run, peer, memo);
      else this.#attend(run, peer, orders, memo);
      if (!this.#busy.has(peer) && !connection.isPinned) this.#atRest.add(peer);
    }
  }

  /** Starts whatever the machine needs other than a grant. */
  #attend(run: PoolRun, peer: Peer, orders: Orders | undefined, memo: Memo): void {
    const { connection } = peer;
    const { memo: had, modules } = peer.sight!;
    const heardAt = this.#heardAt.get(peer) ?? this.#began;
    const isDue = (pauseMs: number): boolean => performance.now() - heardAt >= pauseMs;
    const isNew = orders && !orders.grant && !sameValue(orders, { ...run.sent.get(peer), grant: undefined });
    // A machine that has nothing of ours stores a memo only for the sake of others.
    const isStale = modules.length > 0 ? !sameValue(memo, had) : !sameValue(memo.absences, had.absences);
    // The change of another machine may be what it was waiting for.
    const mayHaveRecovered = isUnwell(peer) && heardAt < this.#changedAt;

    if (isNew || (orders?.soaking && isDue(POLL_MS.soak)))
      this.#start(peer, orders.soaking ? "soaking" : "planning", () =>
        peer.order(run.instructions(peer, orders, memo), this.#terms),
      );
    else if (isStale) this.#start(peer, "noting the pool's state", () => peer.remember(memo, this.#terms));
    else if (connection.isPinned && !connection.isLocked && run.rollout.slots.length > 0)
      this.#start(peer, "taking the lock", () => peer.lock(this.#terms.lockWaitMs));
    else if (mayHaveRecovered || (this.#busy.size > 0 && connection.isOpen && isDue(POLL_MS.health)))
      this.#start(peer, "checking its health", () => checkHealth(peer));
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
      return this.#start(peer, "", () => Promise.resolve());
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
    this.#start(peer, activity, work, () => {
      run.underway.delete(peer);
      this.#changedAt = performance.now();
    });
  }

  #start(peer: Peer, activity: string, work: () => Promise<void>, endGrant?: () => void): void {
    this.#busy.add(peer);
    void peer
      .attempt(activity, work)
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

function isUnwell({ answer, sight }: Peer): boolean {
  return (answer ? answer.report.unwell : sight?.unwell) !== undefined;
}

async function checkHealth(peer: Peer): Promise<void> {
  await peer.look({ withHealth: true });
  if (peer.answer) peer.answer.report.unwell = peer.sight?.unwell;
}
