import { setTimeout as sleep } from "node:timers/promises";
import { StoreError } from "#machine/store/private-files.ts";
import { InputError } from "#model/diagnostic.ts";
import { troubleOf } from "#os/daemon/trouble.ts";
import type { DashboardSnapshot, Errors, OrErrors } from "./snapshot.ts";

const MAX_ERRORS = 100;

/** What the dashboard shows. It is read-only. */
export interface DashboardSource {
  look(): Promise<DashboardSnapshot>;
  /** Not every change raises an event, so it is also polled this often. */
  intervalMs: number;
  explain?(path: string): Promise<object>;
  close(): void;
}

/** A source calls `changed` when it may have something new to show. */
export type OpenSource = (changed: () => void) => Promise<DashboardSource>;

export async function orErrors<T>(work: () => T | Promise<T>): Promise<OrErrors<T>> {
  try {
    return await work();
  } catch (error) {
    return errorsOf(error);
  }
}

export function errorsOf(error: unknown): Errors {
  if (error instanceof InputError) return { errors: error.diagnostics.slice(0, MAX_ERRORS) };
  if (error instanceof StoreError) return { errors: [{ message: error.message }] };
  const { reason, message } = troubleOf(error);
  if (reason !== "Bug") return { errors: [{ message }] };
  // With LIGHTFOOT_DEBUG, the lines after the first may hold secrets.
  process.stderr.write(`${message}\n`);
  return { errors: [{ message: message.replace(/\n[^]*/, "") }] };
}

/** Lets a writer finish: an editor's save is several calls, and between them the file is empty or gone. */
const SETTLE_MS = 30;
/** The pause after each poll: at least this long, and at least this multiple of the time that the poll took. */
const PAUSE = { shortestMs: 250, factor: 3 };

type Listener = (snapshot: string) => void;

/** Polls a source while anyone listens, and sends each snapshot that differs from the last. */
export class Feed {
  readonly #source: DashboardSource;
  readonly #listeners = new Set<Listener>();
  #latest: string | undefined;
  #isRunning = false;
  #wake = (): void => undefined;

  constructor(source: DashboardSource) {
    this.#source = source;
  }

  changed(): void {
    this.#wake();
  }

  /** Returns the function that stops listening. */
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
      await pause(Math.max(PAUSE.shortestMs, (performance.now() - began) * PAUSE.factor));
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
