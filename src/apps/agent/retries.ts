import type { ModuleRecord } from "../../model/ledger.ts";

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

  /** The modules whose time has come, which are counted as tried. */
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
