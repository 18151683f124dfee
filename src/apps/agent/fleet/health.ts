import { probe } from "#machine/primitives/service/driver/health.ts";
import type { Host } from "#machine/host/host.ts";
import { pause } from "#os/daemon/waiting.ts";
import type { Consumer, Health } from "#model/consumer.ts";
import type { Ledger } from "#model/ledger.ts";
import { containerId, runId } from "#model/step.ts";
import { readLedger, stateMark } from "#machine/store/ledger.ts";
import type { Orders, SoakAnswer } from "#model/machine.ts";

/** A check must keep failing for this long before it counts, so a brief failure is ignored. */
const PATIENCE_MS = 3000;
const RETRY_MS = 500;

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
      const failure = await firstFailure(host, consumers, mayBeStarting ? Infinity : PATIENCE_MS);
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
      const failure = await firstFailure(result.host, result.consumers, PATIENCE_MS);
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

/** Uses the checks as last applied, since the kept documents may hold those of a change that was undone. */
function servingIn({ consumers, claims, modules }: Ledger, { system }: Host): Consumer[] {
  return [...consumers.values()].flatMap(({ declared, instance, owed }) => {
    if (!declared?.health.length || (system === undefined && declared.type !== "commands")) return [];
    const claim = claims.get(
      declared.type === "container" ? containerId(declared.name) : runId(declared.name),
    )?.record;
    if (claim) return claim.primitive === "run" && !claim.running ? [] : declared;
    const neverRan = !instance && !owed && declared.modules.every((name) => modules.get(name)?.failure);
    return neverRan ? [] : declared;
  });
}

async function firstFailure(
  host: Host,
  consumers: readonly Consumer[],
  patienceMs: number,
): Promise<string | undefined> {
  const checks = consumers.flatMap(({ name, health }) =>
    health.map((each) => failureOf(host, name, each, patienceMs)),
  );
  return (await Promise.all(checks)).find(Boolean);
}

/** Each try has the check's whole timeout, so that one which is merely slow does not fail. */
async function failureOf(
  host: Host,
  name: string,
  health: Health,
  patienceMs: number,
): Promise<string | undefined> {
  const deadline = performance.now() + Math.min(health.timeoutMs, patienceMs);
  for (;;) {
    const problem = await probe(host, health, Math.max(health.timeoutMs, PATIENCE_MS));
    if (problem === undefined) return undefined;
    if (performance.now() >= deadline) return `${name} was not healthy: ${problem.what}`;
    await host.clock.sleep(RETRY_MS);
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
