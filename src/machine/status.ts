import type { Host } from "./host/host.ts";
import type { Outcome } from "../model/outcome.ts";
import { preview } from "./preview.ts";

/** The machine against the documents that it keeps. To a plan, a service that is down is work to do; here it is a failure. */
export async function statusOf(host: Host): Promise<Outcome> {
  const outcome = await preview(host, { command: "status", allow: "restart" });
  return {
    ...outcome,
    modules: outcome.modules.map((status) =>
      status.reason === "NotRunning" ? { ...status, state: "Failed" } : status,
    ),
  };
}
