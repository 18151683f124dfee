import * as eventFor from "./events.ts";
import { hasCode } from "../../client/errors.ts";
import type { KubeEvent } from "../term.ts";
import { interestOf, sourcesOf, type Interest } from "../../workloads/interest.ts";
import { judge, type Judgement } from "../../workloads/judge.ts";
import { recordText, sealFor, type WorkloadRecord } from "../../workloads/record.ts";
import { ANNOTATIONS, nameOf, type Workload } from "../../workloads/workload.ts";
import { publicDigest, type Fingerprinter } from "#model/fingerprint.ts";
import type { DataCaches, Workloads } from "./caches.ts";
import { Tracker, type PendingReason } from "./tracker.ts";

const STAMP_DIGITS = 16;

export interface RollerOptions {
  workloads: Workloads;
  inputs: DataCaches;
  slots: Slots;
  fingerprints: Fingerprinter;
  honoursReloader: boolean;
  quietMs: number;
  rollTimeoutMs: number;
  countRoll(workload: Workload): void;
}

/** How a workload stands after its turn. */
interface Turn {
  pending?: PendingReason;
  events?: KubeEvent[];
  againMs?: number;
}

interface RollDecision extends Turn {
  judgement: Judgement;
  write?: "record" | "roll";
}

/** Brings one workload at a time up to date with the keys that it uses. */
export class Roller {
  readonly trackers = new Map<string, Tracker>();
  readonly #options: RollerOptions;

  constructor(options: RollerOptions) {
    this.#options = options;
  }

  /** Counts the rolls that an earlier leader began, before any more start. */
  resume(): void {
    for (const workload of this.#options.workloads.all()) this.#settleSlot(nameOf(workload));
  }

  async reconcile(name: string): Promise<number | undefined> {
    const workload = this.#options.workloads.get(name);
    if (workload === undefined) {
      this.trackers.delete(name);
      return this.#settleSlot(name);
    }
    try {
      await this.#tellOfRoll(workload);
      const standing = await this.#advance(workload);
      await this.#report(name, standing);
      const times = [standing.againMs, this.#settleSlot(name)].filter((ms) => ms !== undefined);
      return times.length > 0 ? Math.min(...times) : undefined;
    } catch (error) {
      if (hasCode(error, 400, 403, 413, 422))
        await this.#report(name, { pending: "Refused", events: [eventFor.refused(error.message)] });
      // This workload will back off, so it gives up its place in the queue.
      this.#settleSlot(name, { mayWait: false });
      throw error;
    }
  }

  #trackerOf(workload: Workload): Tracker {
    const [name, seal] = [nameOf(workload), sealFor(workload, this.#options.fingerprints)];
    if (this.trackers.get(name)?.seal !== seal) this.trackers.set(name, new Tracker(seal));
    return this.trackers.get(name)!;
  }

  async #advance(workload: Workload): Promise<Turn> {
    const { inputs, honoursReloader } = this.#options;
    const interest = interestOf(
      workload,
      honoursReloader ? inputs.catalogue(workload.metadata.namespace) : undefined,
    );
    if (interest.error) return { pending: "InvalidAnnotation", events: [eventFor.invalid(interest.error)] };
    if (!interest.isOptedIn) {
      await this.#dropRecord(workload);
      return { events: interest.warnings.map(eventFor.doubtful) };
    }
    const isLost =
      ANNOTATIONS.record in workload.annotations && !this.#trackerOf(workload).recordOf(workload);
    let decision = await this.#decide(workload, interest, { isFresh: false });
    // A watch may be behind. To record an old value, or to roll for one, would cost a second roll.
    if (decision.write) decision = await this.#decide(workload, interest, { isFresh: true });
    if (decision.write === "roll") await this.#roll(workload, decision.judgement);
    if (decision.write === "record")
      await this.#write(workload, this.#unrolledRecord(workload, decision.judgement));
    const doubts = [...interest.warnings, ...decision.judgement.warnings].map(eventFor.doubtful);
    const losses = isLost ? [eventFor.recordLost()] : [];
    return { ...decision, events: [...doubts, ...losses, ...(decision.events ?? [])] };
  }

  /** A record that was left behind would roll the workload when it next opts in. */
  async #dropRecord(workload: Workload): Promise<void> {
    if (ANNOTATIONS.record in workload.annotations) await this.#options.workloads.write(workload, null);
    this.#trackerOf(workload).forgetRecord();
  }

  async #decide(
    workload: Workload,
    interest: Interest,
    options: { isFresh: boolean },
  ): Promise<RollDecision> {
    const { inputs, quietMs } = this.#options;
    const tracker = this.#trackerOf(workload);
    const sources = await inputs.read(workload.metadata.namespace, sourcesOf(workload, interest), options);
    const record = tracker.recordOf(workload);
    const references = record?.references ?? new Map();
    const judgement = judge(workload, interest, sources, references, tracker.snapshotsOf(workload));
    tracker.saw(workload, judgement.snapshots.rolled);
    if (judgement.changed.length === 0) tracker.endBurst();
    const wait = judgement.changed.length > 0 ? this.#reasonToWait(workload, judgement) : {};
    if (wait === undefined) return { judgement, write: "roll" };

    const text = recordText(this.#unrolledRecord(workload, judgement), tracker.seal);
    if (text === workload.annotations[ANNOTATIONS.record]) return { judgement, ...wait };
    // Whoever removed the record may do so again at once, so restoring it is rate-limited.
    const isRestoring = record !== undefined && text === recordText(record, tracker.seal);
    const restraintMs = isRestoring ? Math.max(quietMs, 1000) - tracker.msSinceWrite : 0;
    if (restraintMs <= 0) return { judgement, ...wait, write: "record" };
    return { judgement, ...wait, againMs: Math.min(restraintMs, wait.againMs ?? Infinity) };
  }

  /** Gives undefined if the workload may roll now. It then holds a slot, if it needs one. */
  #reasonToWait(workload: Workload, judgement: Judgement): Turn | undefined {
    const signature = publicDigest([Object.fromEntries(judgement.rolled), judgement.missing]);
    const againMs = this.#trackerOf(workload).quietMsLeft(signature, this.#options.quietMs);
    if (againMs > 0) return { pending: "QuietPeriod", againMs: Math.ceil(againMs) };
    if (judgement.missing.length > 0) return { pending: "MissingKey", events: [eventFor.blocked(judgement)] };
    if (workload.hold === "Paused") return { pending: "Paused", events: [eventFor.paused(judgement)] };
    if (disturbs(workload) && !this.#options.slots.take(nameOf(workload)))
      return { pending: "Queued", events: [eventFor.queued(judgement)] };
    return undefined;
  }

  #unrolledRecord(workload: Workload, { unrolled, snapshots }: Judgement): WorkloadRecord {
    return {
      references: unrolled,
      snapshots: snapshots.unrolled,
      lastRoll: this.#trackerOf(workload).recordOf(workload)?.lastRoll,
    };
  }

  async #roll(workload: Workload, judgement: Judgement): Promise<void> {
    const takesSlot = disturbs(workload) || this.#slotMsLeft(workload) > 0;
    const record = {
      references: judgement.rolled,
      snapshots: judgement.snapshots.rolled,
      lastRoll: { at: Date.now(), takesSlot },
    };
    // The stamp never repeats, or a value that comes back would bring back an old template and its surviving Pods.
    const stamp = publicDigest([Object.fromEntries(record.references), workload.metadata.resourceVersion]);
    this.#trackerOf(workload).rolling(eventFor.rolled(workload, judgement));
    await this.#write(workload, record, stamp.slice(0, STAMP_DIGITS));
    await this.#tellOfRoll(workload);
  }

  /** Where the answer to the patch was lost, a later turn finds that it landed. */
  async #tellOfRoll(workload: Workload): Promise<void> {
    const event = this.#trackerOf(workload).landedRoll(workload);
    if (event === undefined) return;
    this.#options.countRoll(workload);
    await this.#options.workloads.tell(workload, event);
  }

  async #write(workload: Workload, record: WorkloadRecord, stamp?: string): Promise<void> {
    const tracker = this.#trackerOf(workload);
    await this.#options.workloads.write(workload, tracker.sending(record), stamp);
    tracker.written(record);
  }

  async #report(name: string, { pending, events: standing = [] }: Turn): Promise<void> {
    const workload = this.#options.workloads.get(name);
    if (workload === undefined) return;
    const tracker = this.#trackerOf(workload);
    const roll = tracker.openRoll(workload);
    tracker.pending = pending ?? (roll && workload.hold === "OnDelete" ? "OnDelete" : undefined);
    const overdue =
      roll?.takesSlot && this.#options.slots.holds(name) && this.#slotMsLeft(workload) <= 0
        ? [eventFor.slow()]
        : [];
    for (const news of tracker.news([...standing, ...overdue]))
      await this.#options.workloads.tell(workload, news);
  }

  #slotMsLeft(workload: Workload): number {
    const roll = this.#trackerOf(workload).openRoll(workload);
    return roll?.takesSlot ? roll.at + this.#options.rollTimeoutMs - Date.now() : 0;
  }

  /** Gives how long it may still hold a slot. */
  #settleSlot(name: string, { mayWait = true } = {}): number | undefined {
    const workload = this.#options.workloads.get(name);
    const leftMs = workload ? this.#slotMsLeft(workload) : 0;
    const isWaiting = mayWait && this.trackers.get(name)?.pending === "Queued";
    this.#options.slots.settle(name, { isRolling: leftMs > 0, isWaiting });
    return leftMs > 0 ? leftMs : undefined;
  }
}

/** Rolling a workload with no ready Pod takes nothing down, so it needs no slot. */
function disturbs({ isServing, hold }: Workload): boolean {
  return isServing && hold === undefined;
}

/** Limits how many workloads roll at once. Those that wait go in the order in which they came. */
export class Slots {
  readonly #limit: number;
  readonly #wake: (name: string) => void;
  readonly #holding = new Set<string>();
  readonly #waiting = new Set<string>();

  constructor(limit: number, wake: (name: string) => void) {
    this.#limit = limit;
    this.#wake = wake;
  }

  get used(): number {
    return this.#holding.size;
  }

  holds(name: string): boolean {
    return this.#holding.has(name);
  }

  /** One that is still rolling may roll again in the same slot, as when a bad value is put right. */
  take(name: string): boolean {
    if (this.#holding.has(name)) return true;
    this.#waiting.add(name);
    if (!this.#next().includes(name)) return false;
    this.#waiting.delete(name);
    this.#holding.add(name);
    return true;
  }

  /** Frees the slot, or the place in the queue, that a workload no longer needs. */
  settle(name: string, { isRolling = false, isWaiting = false } = {}): void {
    const gaveUpSlot = !isRolling && this.#holding.delete(name);
    const gaveUpPlace = !isWaiting && this.#waiting.delete(name);
    if (isRolling) this.#holding.add(name);
    if (gaveUpSlot || gaveUpPlace) for (const next of this.#next()) this.#wake(next);
  }

  #next(): string[] {
    return [...this.#waiting].slice(0, Math.max(0, this.#limit - this.#holding.size));
  }
}
