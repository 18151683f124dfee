import type { Happening } from "../../kube/events.ts";
import { parseRecord, recordText, type WorkloadRecord } from "../../workloads/record.ts";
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
  #endedRoll: number | undefined;
  #burst: { signature: string; firstAt: number; lastAt: number } | undefined;
  #standing = new Set<string>();

  constructor(seal: string) {
    this.seal = seal;
  }

  /**
   * What was last seen or written, whatever the annotation says by now: `kubectl replace` strips it, and
   * `kubectl rollout undo` brings back an old one.
   */
  recordOf({ annotations }: Workload): WorkloadRecord | undefined {
    const text = annotations[ANNOTATIONS.record];
    if (this.#record === undefined || (text !== undefined && text === this.#sent))
      this.#record = parseRecord(text, this.seal);
    return this.#record;
  }

  /** Call it before the write, whose answer may be lost. Gives the text to write. */
  sending(record: WorkloadRecord): string {
    this.#sentAt = performance.now();
    return (this.#sent = recordText(record, this.seal));
  }

  written(record: WorkloadRecord): void {
    this.#record = record;
  }

  get msSinceWrite(): number {
    return performance.now() - this.#sentAt;
  }

  /** How much longer to wait for more changes. The signature differs whenever a followed value does. */
  quietMsLeft(signature: string, quietMs: number): number {
    const now = performance.now();
    if (this.#burst?.signature !== signature)
      this.#burst = { signature, firstAt: this.#burst?.firstAt ?? now, lastAt: now };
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

  /** Of all that holds now, what did not hold the last time. */
  news(standing: Happening[]): Happening[] {
    const before = this.#standing;
    this.#standing = new Set(standing.map(({ message }) => message));
    return standing.filter(({ message }) => !before.has(message));
  }
}
