import { setTimeout as sleep } from "node:timers/promises";

/** Doubles with each failure, and is spread so that a fleet does not come back all at once. */
export function backoffMs(failures: number, firstMs: number, longestMs: number): number {
  return Math.min(firstMs * 2 ** (failures - 1), longestMs) * (0.5 + Math.random() / 2);
}

/** Ends early, and quietly, with the signal. */
export async function pause(ms: number, signal: AbortSignal): Promise<void> {
  await sleep(ms, undefined, { signal }).catch(() => undefined);
}

export function nextSignal(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => process.on("SIGTERM", resolve).on("SIGINT", resolve));
}
