import { setTimeout as sleep } from "node:timers/promises";
import type { Host } from "#machine/host/host.ts";
import { failingChecks } from "#machine/status.ts";
import { stateMark } from "#machine/store/ledger.ts";
import type { Unhealthy } from "#model/serving.ts";

/** The page polls more often than this while anyone looks at it. */
const FRESH_MS = 30_000;
const WAIT_MS = 200;
/** So that a file which keeps changing does not keep the checks running. */
const PAUSE_MS = 2000;

/** A check that fails takes seconds, and drift must show at once. So a look that would wait takes the last result. */
export function recentHealth(changed: () => void): (host: Host) => Promise<Unhealthy[]> {
  let last: { mark: string; at: number; failing: Unhealthy[] } | undefined;
  let running: Promise<Unhealthy[]> | undefined;
  const check = async (host: Host, mark: string): Promise<Unhealthy[]> => {
    const failing = await failingChecks(host);
    if (last && last.failing.length !== failing.length) changed();
    last = { mark, at: performance.now(), failing };
    return failing;
  };
  return (host) => {
    const mark = stateMark(host.files);
    const known = last?.mark === mark && performance.now() - last.at < FRESH_MS ? last : undefined;
    if (known && performance.now() - known.at < PAUSE_MS) return Promise.resolve(known.failing);
    running ??= check(host, mark).finally(() => (running = undefined));
    return known ? Promise.race([running, sleep(WAIT_MS, known.failing, { ref: false })]) : running;
  };
}
