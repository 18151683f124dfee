import { checkHealth, servingIn } from "#machine/health.ts";
import type { Host } from "#machine/host/host.ts";
import { pause } from "#os/daemon/waiting.ts";
import type { Consumer } from "#model/consumer.ts";
import { readLedger, stateMark } from "#machine/store/ledger.ts";
import type { Orders, SoakAnswer } from "#model/machine.ts";

interface CheckResult {
  host: Host;
  /** The state folder's mark. The result is stale once that changes. */
  mark: string;
  occasion: string | undefined;
  consumers: Consumer[];
  failure: string | undefined;
}

/** Repeats the health checks of what the machine runs. It takes no lock and needs no pass, so it costs only the checks. */
export class HealthWatch {
  #result: CheckResult | undefined;

  get failure(): string | undefined {
    return this.#result?.failure;
  }

  /**
   * Gives the latest failure. The checks run again if the machine has changed, or `occasion` is new. With
   * `mayBeStarting`, each check gets its whole timeout to pass.
   */
  async check(
    host: Host,
    occasion: string | undefined,
    { mayBeStarting }: { mayBeStarting: boolean },
  ): Promise<string | undefined> {
    const mark = stateMark(host.files);
    if (this.#result?.mark !== mark || this.#result.occasion !== occasion) {
      const ledger = readLedger(host.files);
      const consumers = ledger ? servingIn(ledger, host) : [];
      const failure = (await checkHealth(host, consumers, { mayBeStarting }))[0]?.message;
      this.#result = { host, mark, occasion, consumers, failure };
    }
    return this.failure;
  }

  /** Runs until the signal. `changed` is called when the machine turns unhealthy, and when it recovers. */
  async watch(
    pauseMs: () => number,
    signal: AbortSignal,
    changed: (failure?: string) => void,
  ): Promise<void> {
    for (let checkedAt = performance.now(); !signal.aborted; await pause(1000, signal)) {
      const result = this.#result;
      if (!result?.consumers.length || performance.now() - checkedAt < pauseMs()) continue;
      const failure = (await checkHealth(result.host, result.consumers))[0]?.message;
      checkedAt = performance.now();
      // The first wording stays, so that a check which fails in changing ways causes no writes.
      if ((failure === undefined) === (result.failure === undefined) || !this.#isCurrent(result)) continue;
      result.failure = failure;
      changed(failure);
    }
  }

  /** A run opens its intent before it restarts anything, so an unchanged mark means that no run caused a failure. */
  #isCurrent(result: CheckResult): boolean {
    try {
      return result === this.#result && result.mark === stateMark(result.host.files);
    } catch {
      // The next pass reports what is wrong with the state folder.
      return false;
    }
  }
}

export const SOAK_PAUSE_MS = 2000;

/** Remembers the first failure of a soak, since the controller may not be listening while it lasts. */
export class Soak {
  #soaking: Orders["soaking"];
  #failure: string | undefined;

  /** `reported` carries a failure over a restart of the agent. */
  follow(soaking: Orders["soaking"], reported: SoakAnswer | undefined): void {
    if (soaking?.since !== this.#soaking?.since)
      this.#failure = reported?.since === soaking?.since ? reported?.failure : undefined;
    this.#soaking = soaking;
  }

  note(failure: string | undefined): void {
    this.#failure ??= failure;
  }

  /** Once the soak is over, the last check must have been noted first. Until there is news, nothing is written. */
  answer(): SoakAnswer | undefined {
    if (this.#soaking === undefined) return undefined;
    const { since, isOver } = this.#soaking;
    if (this.#failure !== undefined) return { since, failure: this.#failure };
    return isOver ? { since, passed: true } : undefined;
  }
}
