import type { ModuleRecord } from "#model/ledger.ts";
import type { Outcome } from "#model/outcome.ts";

/** Each try is an entry in the history, which must not push all the others out. */
const MAX_TRIES = 10;
const LONGEST_WAIT_MS = 3_600_000;

/** When to try again the modules that something outside has blocked, such as a registry that is down. */
export class Retries {
  readonly #firstWaitMs: number;
  #blocked = new Map<string, { inputs: string; tries: number; lastAt: number }>();

  constructor(firstWaitMs: number) {
    this.#firstWaitMs = firstWaitMs;
  }

  /** Gives the modules that are due, and counts them as tried. */
  takeDue(now: number): string[] {
    return [...this.#blocked].flatMap(([name, blocked]) => {
      const waitMs = Math.min(this.#firstWaitMs * 2 ** blocked.tries, LONGEST_WAIT_MS);
      if (blocked.tries >= MAX_TRIES || now < blocked.lastAt + waitMs) return [];
      this.#blocked.set(name, { ...blocked, tries: blocked.tries + 1, lastAt: now });
      return name;
    });
  }

  note(modules: ReadonlyMap<string, ModuleRecord>, now: number): void {
    const known = this.#blocked;
    this.#blocked = new Map();
    for (const [name, { failure }] of modules) {
      if (failure?.state !== "Blocked") continue;
      const same = known.get(name)?.inputs === failure.inputs ? known.get(name) : undefined;
      this.#blocked.set(name, same ?? { inputs: failure.inputs, tries: 0, lastAt: now });
    }
  }
}

const MAX_STARTS = 5;
const RECOVERED_AFTER_MS = 10 * 60_000;

interface Starts {
  count: number;
  lastAt: number;
  /** It went down once more after its last start. */
  isLeftDown?: boolean;
}

/** Counts how often the agent has started each service and container, to give up on one that keeps going down. */
export class CrashLoops {
  readonly #starts = new Map<string, Starts>();

  /** The targets that are not to be started again. */
  leaveDown(): string[] {
    return [...this.#starts].flatMap(([target, { count }]) => (count >= MAX_STARTS ? target : []));
  }

  note({ steps }: Pick<Outcome, "steps">, now: number): void {
    const foundDown = new Map<string, { isStarted: boolean }>();
    for (const { operation, done = false, skipped } of steps) {
      if (operation?.type === "run" && operation.running && !skipped)
        foundDown.set(operation.target, { isStarted: done });
    }
    for (const [target, starts] of this.#starts) {
      if (foundDown.has(target)) starts.isLeftDown = starts.count >= MAX_STARTS;
      // If we gave up on it and it is running now, someone has repaired it.
      else if (starts.isLeftDown || now - starts.lastAt >= RECOVERED_AFTER_MS) this.#starts.delete(target);
    }
    for (const [target, { isStarted }] of foundDown) {
      if (isStarted)
        this.#starts.set(target, { count: (this.#starts.get(target)?.count ?? 0) + 1, lastAt: now });
    }
  }
}
