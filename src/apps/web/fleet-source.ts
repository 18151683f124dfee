import type { Kube } from "#kubernetes/client/client.ts";
import { ApiError } from "#kubernetes/client/errors.ts";
import { poolReports, FleetWatch } from "#kubernetes/fleet/pool-report.ts";
import { REPORT_VERSION } from "#report/json.ts";
import { poolCommands } from "#report/pool/next.ts";
import type { OpenSource } from "./source.ts";

/** A heartbeat that stops raises no event, so the fleet is also polled. */
const INTERVAL_MS = 2000;

/** `options` make a command reach the same cluster. */
export function fleetSource(kube: Kube, options: string[]): OpenSource {
  return async (changed) => {
    const watch = await FleetWatch.open(kube, changed);
    return {
      intervalMs: INTERVAL_MS,
      close: () => watch.close(),
      look: async () => {
        // The watch reports lost contact itself, and the page goes on showing what was last seen.
        await watch.lookAtDrains().catch((error: unknown) => {
          if (!(error instanceof ApiError)) throw error;
        });
        return {
          version: REPORT_VERSION,
          of: "fleet",
          name: kube.transport.server.host,
          options,
          pools: poolReports(watch, Date.now()).map((report) => ({
            report,
            next: poolCommands(report, options),
          })),
          trouble: watch.trouble,
        };
      },
    };
  };
}
