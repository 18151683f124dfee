import type { KubeEvent } from "../term.ts";
import { parseRecord, recordText, type Snapshots, type WorkloadRecord } from "../../workloads/record.ts";
import { ANNOTATIONS, type Workload } from "../../workloads/workload.ts";

/** Keys that never stop changing still roll, after this many quiet periods. */
const MAX_QUIET_PERIODS = 30;

export type PendingReason =
  "QuietPeriod" | "Queued" | "Paused" | "OnDelete" | "MissingKey" | "InvalidAnnotation" | "Refused";

/** What the leader remembers of one workload. To lose it costs a quiet period and a repeated Event. */
export class Tracker {
  readonly seal: string;
  /** Why Pods still have old values, if they do and no roll is replacing them. */
  pending: PendingReason | undefined;
  #record: WorkloadRecord | undefined;
  #sent: string | undefined;
  #sentAt = -Infinity;
  /** When tracking began, in milliseconds since 1970. Earlier rolls in the annotation do not replace our record. */
  #since = Date.now();
  #untold: { event: KubeEvent; rollBefore: number | undefined } | undefined;
  #endedRoll: number | undefined;
  #burst: { signature: string; firstAt: number; lastAt: number; wentQuiet: boolean } | undefined;
  /** The objects as they last were under this template. */
  #seen: { templateDigest: string; snapshots: Snapshots } | undefined;
  /** The objects as they were just before a deploy, until that is recorded. */
  #deployed: Snapshots | undefined;
  #standing = new Set<string>();

  constructor(seal: string) {
    this.seal = seal;
  }

  /**
   * The record that was last seen or written. The annotation is not trusted over it: `kubectl replace` strips it, and
   * `kubectl rollout undo` brings back an old one. The exception is a later roll whose answer was lost.
   */
  recordOf({ annotations }: Workload): WorkloadRecord | undefined {
    const text = annotations[ANNOTATIONS.record];
    const seen = parseRecord(text, this.seal);
    const isLater = (seen?.lastRoll?.at ?? 0) > Math.max(this.#since, this.#record?.lastRoll?.at ?? 0);
    if (this.#record === undefined || isLater || (text !== undefined && text === this.#sent))
      this.#record = seen;
    return this.#record;
  }

  /** A deploy's Pods have every value from before it, so naming one of those keys later needs no roll. */
  snapshotsOf(workload: Workload): Snapshots {
    if (this.#seen && this.#seen.templateDigest !== workload.templateDigest)
      this.#deployed = this.#seen.snapshots;
    return { ...this.recordOf(workload)?.snapshots, ...this.#deployed };
  }

  saw({ templateDigest }: Workload, snapshots: Snapshots): void {
    this.#seen = { templateDigest, snapshots };
  }

  forgetRecord(): void {
    this.#record = this.#sent = this.#burst = this.#untold = this.#seen = this.#deployed = undefined;
    this.#since = Date.now();
  }

  /** Call this before writing a roll, with the Event to record if the write succeeds. */
  rolling(event: KubeEvent): void {
    this.#untold = { event, rollBefore: this.#record?.lastRoll?.at };
  }

  /** Gives that Event once, when the roll is known to have landed. */
  landedRoll(workload: Workload): KubeEvent | undefined {
    const untold = this.#untold;
    if (untold === undefined || this.recordOf(workload)?.lastRoll?.at === untold.rollBefore) return undefined;
    this.#untold = this.#burst = this.#deployed = undefined;
    return untold.event;
  }

  /** Call it before the write, whose answer may be lost. Gives the text to write. */
  sending(record: WorkloadRecord): string {
    this.#sentAt = performance.now();
    return (this.#sent = recordText(record, this.seal));
  }

  written(record: WorkloadRecord): void {
    this.#record = record;
    this.#deployed = undefined;
  }

  get msSinceWrite(): number {
    return performance.now() - this.#sentAt;
  }

  /** How much longer to wait for more changes. The signature differs whenever a followed value does. */
  quietMsLeft(signature: string, quietMs: number): number {
    const now = performance.now();
    if (this.#burst?.signature !== signature) {
      // A burst that went quiet is over, even if its roll has since waited for something else.
      const firstAt = this.#burst?.wentQuiet === false ? this.#burst.firstAt : now;
      this.#burst = { signature, firstAt, lastAt: now, wentQuiet: false };
    }
    this.#burst.wentQuiet = now - this.#burst.lastAt >= quietMs;
    return Math.min(this.#burst.lastAt + quietMs, this.#burst.firstAt + quietMs * MAX_QUIET_PERIODS) - now;
  }

  endBurst(): void {
    this.#burst = undefined;
  }

  /** Our last roll, until it has once been seen to be over. */
  openRoll(workload: Workload): WorkloadRecord["lastRoll"] {
    const roll = this.recordOf(workload)?.lastRoll;
    if (workload.isRolledOut) this.#endedRoll = roll?.at;
    return roll?.at === this.#endedRoll ? undefined : roll;
  }

  /** Filters out the Events that were also there the last time. */
  news(standing: KubeEvent[]): KubeEvent[] {
    const before = this.#standing;
    this.#standing = new Set(standing.map(({ message }) => message));
    return standing.filter(({ message }) => !before.has(message));
  }
}
