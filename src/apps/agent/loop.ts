/** Lets a writer finish: an editor's save is several calls, and between them the file is empty or gone. */
const SETTLE_MS = 15;

/** Each cause has a credit, which its passes use up. A cause that never brings news gets one pass in 5 s. */
const CAUSE = { newsMs: 500, noNewsMs: 5000, creditMs: 150_000 };

/** After a burst of 15 s of processor time, passes are limited to a tenth of a core. */
const PROCESSOR = { costFactor: 10, creditMs: 150_000 };

export interface Pace {
  /** The next pass comes after this long, unless something wakes the loop. */
  waitMs: number;
  /** It found or did something that the one before had not. */
  isNews: boolean;
}

/** Runs one pass at a time. It keeps causes, not events, so any number of events costs one pass. */
export class Loop {
  readonly #pass: (causes: string[]) => Promise<Pace>;
  /** When each was first heard of since the last pass began. */
  readonly #causes = new Map<string, number>();
  /** When each cause, and the processor, will have paid for the passes so far. */
  readonly #paidAt = new Map<string, number>();
  #processorPaidAt = 0;
  #wokenAt = Infinity;
  #timedAt = 0;
  #timer: NodeJS.Timeout | undefined;
  #running: Promise<void> | undefined;
  #isStopped = false;

  /** `pass` must not reject. */
  constructor(pass: (causes: string[]) => Promise<Pace>) {
    this.#pass = pass;
  }

  start(): void {
    this.#schedule();
  }

  wake(cause: string): void {
    if (this.#causes.has(cause)) return;
    this.#causes.set(cause, performance.now());
    const at = this.#dueAt(cause);
    if (at >= this.#wokenAt) return;
    this.#wokenAt = at;
    this.#schedule();
  }

  /** Resolves once the pass that is under way has ended. */
  async stop(): Promise<void> {
    this.#isStopped = true;
    clearTimeout(this.#timer);
    await this.#running;
  }

  #schedule(): void {
    if (this.#running || this.#isStopped) return;
    const at = Math.max(Math.min(this.#wokenAt, this.#timedAt), this.#processorPaidAt - PROCESSOR.creditMs);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(
      () => {
        this.#running = this.#turn().finally(() => {
          this.#running = undefined;
          this.#schedule();
        });
      },
      Math.max(at - performance.now(), 0),
    );
  }

  async #turn(): Promise<void> {
    const causes = [...this.#causes.keys()];
    this.#causes.clear();
    const before = process.cpuUsage();
    const { waitMs, isNews } = await this.#pass(causes);
    const { user, system } = process.cpuUsage(before);
    const now = performance.now();
    this.#timedAt = now + waitMs;
    this.#processorPaidAt =
      Math.max(this.#processorPaidAt, now) + ((user + system) / 1000) * PROCESSOR.costFactor;
    this.#charge(causes, isNews ? CAUSE.newsMs : CAUSE.noNewsMs, now);
    // A cause that came up during the pass may just have been charged, so its time is worked out again.
    this.#wokenAt = [...this.#causes.keys()].reduce(
      (at, cause) => Math.min(at, this.#dueAt(cause)),
      Infinity,
    );
  }

  #dueAt(cause: string): number {
    return Math.max(
      (this.#causes.get(cause) ?? 0) + SETTLE_MS,
      (this.#paidAt.get(cause) ?? 0) - CAUSE.creditMs,
    );
  }

  #charge(causes: readonly string[], costMs: number, now: number): void {
    for (const [cause, paidAt] of this.#paidAt) if (paidAt <= now) this.#paidAt.delete(cause);
    for (const cause of causes) {
      // A cause with no credit may have shared another's pass. Its debt is capped, so that this does not delay it.
      const owedUntil = Math.min(this.#paidAt.get(cause) ?? now, now + CAUSE.creditMs);
      this.#paidAt.set(cause, owedUntil + costMs);
    }
  }
}
