import { probe } from "../../../machine/primitives/service/driver/health.ts";
import type { Host } from "../../../machine/host/host.ts";
import { pause } from "../../../os/daemon/waiting.ts";
import type { Consumer, Health } from "../../../model/consumer.ts";
import type { Ledger } from "../../../model/ledger.ts";
import { runId } from "../../../model/step.ts";
import { readLedger, stateMark } from "../../../machine/store/ledger.ts";

/** A check has failed once it has done so for this long, which forgives a blip. */
const PATIENCE_MS = 3000;
const RETRY_MS = 500;

interface Verdict {
  host: Host;
  /** Of the state folder. A change to the machine voids the verdict. */
  mark: string;
  occasion: string | undefined;
  consumers: Consumer[];
  failure: string | undefined;
}

/** Repeats the health checks of what the machine runs. It takes no lock and needs no pass, so it costs only the checks. */
export class HealthWatch {
  #verdict: Verdict | undefined;

  get failure(): string | undefined {
    return this.#verdict?.failure;
  }

  /**
   * The latest verdict. It is reached afresh if the machine has changed, or for an `occasion` that is new. What
   * `mayBeStarting` has the whole timeout of its check to become healthy.
   */
  async check(host: Host, occasion: string | undefined, mayBeStarting: boolean): Promise<string | undefined> {
    const mark = stateMark(host.files);
    if (this.#verdict?.mark !== mark || this.#verdict.occasion !== occasion) {
      const ledger = readLedger(host.files);
      const consumers = ledger ? servingIn(ledger, host) : [];
      const failure = await firstFailure(host, consumers, mayBeStarting ? Infinity : PATIENCE_MS);
      this.#verdict = { host, mark, occasion, consumers, failure };
    }
    return this.failure;
  }

  /** Runs until the signal. `changed` is called when the machine falls ill, and when it recovers. */
  async watch(
    pauseMs: () => number,
    signal: AbortSignal,
    changed: (failure?: string) => void,
  ): Promise<void> {
    for (let checkedAt = performance.now(); !signal.aborted; await pause(1000, signal)) {
      const verdict = this.#verdict;
      if (!verdict?.consumers.length || performance.now() - checkedAt < pauseMs()) continue;
      const failure = await firstFailure(verdict.host, verdict.consumers, PATIENCE_MS);
      checkedAt = performance.now();
      // The first wording stays, so that a check which fails in changing ways causes no writes.
      if ((failure === undefined) === (verdict.failure === undefined) || !this.#stands(verdict)) continue;
      verdict.failure = failure;
      changed(failure);
    }
  }

  /** A run opens its intent before it restarts anything, so while the mark stands, no failure is a run's. */
  #stands(verdict: Verdict): boolean {
    try {
      return verdict === this.#verdict && verdict.mark === stateMark(verdict.host.files);
    } catch {
      // The next pass reports what is wrong with the state folder.
      return false;
    }
  }
}

/** As they were last applied, since the kept documents may hold the checks of a change that was undone. */
function servingIn({ consumers, claims, modules }: Ledger, { system }: Host): Consumer[] {
  return [...consumers].flatMap(([target, { declared, instance, owed }]) => {
    if (!declared?.health.length || (system === undefined && declared.type !== "commands")) return [];
    const claim = claims.get(declared.type === "container" ? target : runId(declared.name))?.record;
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
