// Repeats the declared health checks of what the machine runs. It takes no lock, and changes nothing.
import { targetOf, type Consumer, type Health } from "#model/consumer.ts";
import type { Ledger } from "#model/ledger.ts";
import type { Unhealthy } from "#model/serving.ts";
import { containerId, runId } from "#model/step.ts";
import type { Host } from "./host/host.ts";
import { probe } from "./primitives/service/driver/health.ts";

/** A check must keep failing for this long before it counts, so a brief failure is ignored. */
const PATIENCE_MS = 3000;
const RETRY_MS = 500;
const CHECKS_AT_ONCE = 64;

/** Uses the checks as last applied, since the kept documents may hold those of a change that was undone. */
export function servingIn({ consumers, claims, modules }: Ledger, { system }: Host): Consumer[] {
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

/** The checks that fail, in the consumers' order. With `mayBeStarting`, each gets its whole timeout to pass. */
export async function checkHealth(
  host: Host,
  consumers: readonly Consumer[],
  { mayBeStarting = false } = {},
): Promise<Unhealthy[]> {
  const checks = consumers.flatMap((consumer) => consumer.health.map((health) => ({ consumer, health })));
  const queue = checks.entries();
  const failures: Unhealthy[] = [];
  const work = async (): Promise<void> => {
    for (const [index, { consumer, health }] of queue) {
      const problem = await lastingProblem(host, health, mayBeStarting ? Infinity : PATIENCE_MS);
      const { name, modules } = consumer;
      if (problem !== undefined)
        failures[index] = {
          target: targetOf(consumer),
          modules,
          message: `${name} was not healthy: ${problem}`,
        };
    }
  };
  await Promise.all(Array.from({ length: CHECKS_AT_ONCE }, work));
  return failures.filter(Boolean);
}

/** Each try has the check's whole timeout, so that one which is merely slow does not fail. */
async function lastingProblem(host: Host, health: Health, patienceMs: number): Promise<string | undefined> {
  const deadline = performance.now() + Math.min(health.timeoutMs, patienceMs);
  for (;;) {
    const problem = await probe(host, health, Math.max(health.timeoutMs, PATIENCE_MS));
    if (problem === undefined || performance.now() >= deadline) return problem?.what;
    await host.clock.sleep(RETRY_MS);
  }
}
