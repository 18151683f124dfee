import { backoffMs } from "#os/daemon/waiting.ts";

const RETRY_MS = [100, 30_000] as const;

export interface QueueOptions {
  /** Gives the delay after which to call it again, if there is one. */
  reconcile(key: string): Promise<number | undefined>;
  failed(key: string, error: unknown): void;
  concurrency: number;
  signal: AbortSignal;
}

/** Holds keys and not events, so any number of changes costs one call, and no key is worked on twice at once. */
export class Queue {
  readonly #options: QueueOptions;
  readonly #ready = new Set<string>();
  readonly #running = new Set<string>();
  readonly #timers = new Map<string, { at: number; timer: NodeJS.Timeout }>();
  readonly #failures = new Map<string, number>();
  #isStarted = false;

  constructor(options: QueueOptions) {
    this.#options = options;
    options.signal.addEventListener("abort", () => {
      for (const { timer } of this.#timers.values()) clearTimeout(timer);
    });
  }

  get depth(): number {
    return this.#ready.size;
  }

  /** Keys are only collected until this is called, so that the caches can fill first. */
  start(): void {
    this.#isStarted = true;
    this.#work();
  }

  /** The earliest time asked for wins, except that a key which is backing off finishes its wait. */
  add(key: string, delayMs = 0): void {
    const [at, waiting] = [performance.now() + delayMs, this.#timers.get(key)];
    if (this.#options.signal.aborted || this.#ready.has(key)) return;
    if (waiting && (waiting.at <= at || this.#failures.has(key))) return;
    clearTimeout(waiting?.timer);
    const timer = setTimeout(() => this.#release(key), Math.min(delayMs, 2 ** 31 - 1));
    this.#timers.set(key, { at, timer });
  }

  #release(key: string): void {
    this.#timers.delete(key);
    this.#ready.add(key);
    this.#work();
  }

  #work(): void {
    if (!this.#isStarted || this.#options.signal.aborted) return;
    for (const key of this.#ready) {
      if (this.#running.size >= this.#options.concurrency) return;
      if (this.#running.has(key)) continue;
      this.#ready.delete(key);
      this.#running.add(key);
      void this.#run(key);
    }
  }

  async #run(key: string): Promise<void> {
    try {
      const againMs = await this.#options.reconcile(key);
      this.#failures.delete(key);
      if (againMs !== undefined) this.add(key, againMs);
    } catch (error) {
      if (this.#options.signal.aborted) return;
      const failures = (this.#failures.get(key) ?? 0) + 1;
      this.#ready.delete(key);
      clearTimeout(this.#timers.get(key)?.timer);
      this.#timers.delete(key);
      this.#failures.set(key, failures);
      this.add(key, backoffMs(failures, ...RETRY_MS));
      this.#options.failed(key, error);
    }
    this.#running.delete(key);
    this.#work();
  }
}
