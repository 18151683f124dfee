import { hasCode } from "../../client/errors.ts";
import type { Happening } from "../../client/events.ts";
import { type Fingerprinter, publicDigest } from "../../../model/fingerprint.ts";
import { type Interest, interestOf, sourcesOf } from "../../workloads/interest.ts";
import { judge, type Judgement } from "../../workloads/judge.ts";
import { recordText, sealFor, type WorkloadRecord } from "../../workloads/record.ts";
import { ANNOTATIONS, nameOf, type Workload } from "../../workloads/workload.ts";
import * as happenings from "./events.ts";
import type { Inputs } from "./inputs.ts";
import type { Slots } from "./slots.ts";
import { type PendingReason, Tracker } from "./tracker.ts";
import type { Workloads } from "./workloads.ts";

const STAMP_DIGITS = 16;

export interface Surroundings {
  workloads: Workloads;
  inputs: Inputs;
  slots: Slots;
  fingerprints: Fingerprinter;
  honoursReloader: boolean;
  quietMs: number;
  rollTimeoutMs: number;
  countRoll(workload: Workload): void;
}

/** How a workload stands after its turn. */
interface Standing {
  pending?: PendingReason;
  happenings?: Happening[];
  againMs?: number;
}

interface Decision extends Standing {
  judgement: Judgement;
  write?: "record" | "roll";
}

/** Brings one workload at a time up to date with the keys that it uses. */
export class Roller {
  readonly trackers = new Map<string, Tracker>();
  readonly #around: Surroundings;

  constructor(around: Surroundings) {
    this.#around = around;
  }

  /** Counts the rolls that an earlier leader began, before any more start. */
  resume(): void {
    for (const workload of this.#around.workloads.all()) this.#settleSlot(nameOf(workload));
  }

  async reconcile(name: string): Promise<number | undefined> {
    const workload = this.#around.workloads.get(name);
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
        await this.#report(name, { pending: "Refused", happenings: [happenings.refused(error.message)] });
      // It will back off, and others must not wait for it meanwhile.
      this.#settleSlot(name, false);
      throw error;
    }
  }

  #trackerOf(workload: Workload): Tracker {
    const [name, seal] = [nameOf(workload), sealFor(workload, this.#around.fingerprints)];
    if (this.trackers.get(name)?.seal !== seal) this.trackers.set(name, new Tracker(seal));
    return this.trackers.get(name)!;
  }

  async #advance(workload: Workload): Promise<Standing> {
    const { inputs, honoursReloader } = this.#around;
    const interest = interestOf(
      workload,
      honoursReloader ? inputs.catalogue(workload.metadata.namespace) : undefined,
    );
    if (interest.error)
      return { pending: "InvalidAnnotation", happenings: [happenings.invalid(interest.error)] };
    if (!interest.isOptedIn) {
      await this.#letGo(workload);
      return { happenings: interest.warnings.map(happenings.doubtful) };
    }
    const isLost =
      ANNOTATIONS.record in workload.annotations && !this.#trackerOf(workload).recordOf(workload);
    let decision = await this.#decide(workload, interest, false);
    // A watch may be behind. To record an old value, or to roll for one, would cost a second roll.
    if (decision.write) decision = await this.#decide(workload, interest, true);
    if (decision.write === "roll") await this.#roll(workload, decision.judgement);
    if (decision.write === "record")
      await this.#write(workload, this.#keptRecord(workload, decision.judgement));
    const doubts = [...interest.warnings, ...decision.judgement.warnings].map(happenings.doubtful);
    const losses = isLost ? [happenings.recordLost()] : [];
    return { ...decision, happenings: [...doubts, ...losses, ...(decision.happenings ?? [])] };
  }

  /** A record that was left behind would roll the workload when it next opts in. */
  async #letGo(workload: Workload): Promise<void> {
    if (ANNOTATIONS.record in workload.annotations) await this.#around.workloads.write(workload, null);
    this.#trackerOf(workload).forgetRecord();
  }

  async #decide(workload: Workload, interest: Interest, isFresh: boolean): Promise<Decision> {
    const { inputs, quietMs } = this.#around;
    const tracker = this.#trackerOf(workload);
    const sources = await inputs.read(workload.metadata.namespace, sourcesOf(workload, interest), isFresh);
    const record = tracker.recordOf(workload);
    const judgement = judge(
      workload,
      interest,
      sources,
      record?.references ?? new Map(),
      tracker.snapshotsOf(workload),
    );
    tracker.saw(workload, judgement.snapshots.rolled);
    if (judgement.changed.length === 0) tracker.endBurst();
    const wait = judgement.changed.length > 0 ? this.#reasonToWait(workload, judgement) : {};
    if (wait === undefined) return { judgement, write: "roll" };

    const text = recordText(this.#keptRecord(workload, judgement), tracker.seal);
    if (text === workload.annotations[ANNOTATIONS.record]) return { judgement, ...wait };
    // Whoever took the record away may do so again at once, and must not make us spin.
    const isRestoring = record !== undefined && text === recordText(record, tracker.seal);
    const restraintMs = isRestoring ? Math.max(quietMs, 1000) - tracker.msSinceWrite : 0;
    if (restraintMs <= 0) return { judgement, ...wait, write: "record" };
    return { judgement, ...wait, againMs: Math.min(restraintMs, wait.againMs ?? Infinity) };
  }

  /** If there is none, the workload has its slot. */
  #reasonToWait(workload: Workload, judgement: Judgement): Standing | undefined {
    const signature = publicDigest([Object.fromEntries(judgement.rolled), judgement.missing]);
    const againMs = this.#trackerOf(workload).quietMsLeft(signature, this.#around.quietMs);
    if (againMs > 0) return { pending: "QuietPeriod", againMs: Math.ceil(againMs) };
    if (judgement.missing.length > 0)
      return { pending: "MissingKey", happenings: [happenings.blocked(judgement)] };
    if (workload.hold === "Paused") return { pending: "Paused", happenings: [happenings.paused(judgement)] };
    if (disturbs(workload) && !this.#around.slots.take(nameOf(workload)))
      return { pending: "Queued", happenings: [happenings.queued(judgement)] };
    return undefined;
  }

  #keptRecord(workload: Workload, { kept, snapshots }: Judgement): WorkloadRecord {
    return {
      references: kept,
      snapshots: snapshots.kept,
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
    // Never the same twice, or a value that comes back would bring back an old template and its surviving Pods.
    const stamp = publicDigest([Object.fromEntries(record.references), workload.metadata.resourceVersion]);
    this.#trackerOf(workload).rolling(happenings.rolled(workload, judgement));
    await this.#write(workload, record, stamp.slice(0, STAMP_DIGITS));
    await this.#tellOfRoll(workload);
  }

  /** Where the answer to the patch was lost, a later turn finds that it landed. */
  async #tellOfRoll(workload: Workload): Promise<void> {
    const happening = this.#trackerOf(workload).landedRoll(workload);
    if (happening === undefined) return;
    this.#around.countRoll(workload);
    await this.#around.workloads.tell(workload, happening);
  }

  async #write(workload: Workload, record: WorkloadRecord, stamp?: string): Promise<void> {
    const tracker = this.#trackerOf(workload);
    await this.#around.workloads.write(workload, tracker.sending(record), stamp);
    tracker.written(record);
  }

  async #report(name: string, { pending, happenings: standing = [] }: Standing): Promise<void> {
    const workload = this.#around.workloads.get(name);
    if (workload === undefined) return;
    const tracker = this.#trackerOf(workload);
    const roll = tracker.openRoll(workload);
    tracker.pending = pending ?? (roll && workload.hold === "OnDelete" ? "OnDelete" : undefined);
    const overdue =
      roll?.takesSlot && this.#around.slots.holds(name) && this.#slotMsLeft(workload) <= 0
        ? [happenings.slow()]
        : [];
    for (const news of tracker.news([...standing, ...overdue]))
      await this.#around.workloads.tell(workload, news);
  }

  #slotMsLeft(workload: Workload): number {
    const roll = this.#trackerOf(workload).openRoll(workload);
    return roll?.takesSlot ? roll.at + this.#around.rollTimeoutMs - Date.now() : 0;
  }

  /** Gives how long it may still hold a slot. */
  #settleSlot(name: string, mayWait = true): number | undefined {
    const workload = this.#around.workloads.get(name);
    const leftMs = workload ? this.#slotMsLeft(workload) : 0;
    const isWaiting = mayWait && this.trackers.get(name)?.pending === "Queued";
    this.#around.slots.settle(name, { isRolling: leftMs > 0, isWaiting });
    return leftMs > 0 ? leftMs : undefined;
  }
}

/** To roll what has no ready Pod takes nothing down, so it needs no slot. */
function disturbs({ isServing, hold }: Workload): boolean {
  return isServing && hold === undefined;
}
