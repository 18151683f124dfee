import { awaitHealth } from "../../drivers/health.ts";
import type { Host } from "../../host/host.ts";
import type { Consumer } from "../../model/consumer.ts";
import { Failure } from "../../model/diagnostic.ts";

export const SOAK_PAUSE_MS = 2000;
/** Long enough to forgive a blip, and short enough to be heard of before a soak ends. */
const PATIENCE_MS = 3000;

/** The first health check that fails, of what the machine runs. */
export async function unhealthyIn(host: Host, consumers: readonly Consumer[]): Promise<string | undefined> {
  const checks = consumers
    .filter(({ type }) => host.system !== undefined || type === "commands")
    .flatMap(({ name, health }) =>
      health.map((each) =>
        awaitHealth(host, name, { ...each, timeoutMs: Math.min(each.timeoutMs, PATIENCE_MS) }, () =>
          Promise.resolve(),
        ),
      ),
    );
  const failure: unknown = (await Promise.allSettled(checks)).find(
    (result) => result.status === "rejected",
  )?.reason;
  if (failure === undefined || failure instanceof Failure) return failure?.message;
  throw failure;
}
