import { setTimeout as sleep } from "node:timers/promises";
import { orErrors, type Source } from "./source.ts";

/** Lets a writer finish: an editor's save is several calls, and between them the file is empty or gone. */
const SETTLE_MS = 30;
/** After a look it rests for this long, or for some multiple of what the look took. */
const REST = { shortestMs: 250, factor: 3 };

type Listener = (snapshot: string) => void;

/** Looks at a source for as long as someone listens, and tells of each snapshot that differs from the last. */
export class Feed {
  readonly #source: Source;
  readonly #listeners = new Set<Listener>();
  #latest: string | undefined;
  #isRunning = false;
  #wake = (): void => undefined;

  constructor(source: Source) {
    this.#source = source;
  }

  changed(): void {
    this.#wake();
  }

  /** Gives the function that ends it. */
  listen(listener: Listener): () => void {
    this.#listeners.add(listener);
    if (this.#latest !== undefined) listener(this.#latest);
    else if (this.#isRunning) this.#wake();
    else void this.#run();
    return () => {
      this.#listeners.delete(listener);
      if (this.#listeners.size === 0) this.#latest = undefined;
    };
  }

  async now(): Promise<string> {
    let end = (): void => undefined;
    const snapshot = await new Promise<string>((resolve) => (end = this.listen(resolve)));
    end();
    return snapshot;
  }

  async #run(): Promise<void> {
    this.#isRunning = true;
    while (this.#listeners.size > 0) {
      const woken = new Promise<void>((resolve) => (this.#wake = resolve));
      const began = performance.now();
      this.#tell(JSON.stringify(await orErrors(() => this.#source.look())));
      await pause(Math.max(REST.shortestMs, (performance.now() - began) * REST.factor));
      await Promise.race([woken, pause(this.#source.intervalMs)]);
      await pause(SETTLE_MS);
    }
    this.#isRunning = false;
  }

  #tell(snapshot: string): void {
    if (snapshot === this.#latest || this.#listeners.size === 0) return;
    this.#latest = snapshot;
    for (const listener of this.#listeners) listener(snapshot);
  }
}

function pause(ms: number): Promise<void> {
  return sleep(ms, undefined, { ref: false });
}
