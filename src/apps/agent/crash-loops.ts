import type { Outcome } from "../../model/outcome.ts";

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
      // One that we left down is up only because someone has seen to it.
      else if (starts.isLeftDown || now - starts.lastAt >= RECOVERED_AFTER_MS) this.#starts.delete(target);
    }
    for (const [target, { isStarted }] of foundDown) {
      if (isStarted)
        this.#starts.set(target, { count: (this.#starts.get(target)?.count ?? 0) + 1, lastAt: now });
    }
  }
}
