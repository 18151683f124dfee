import type { Expiry } from "../../../model/machine.ts";
import type { PoolCounts } from "../../../model/pool.ts";
import type { Term } from "../term.ts";
import type { Watched } from "./watched.ts";

const COUNTS: Record<string, keyof PoolCounts> = {
  all: "machineCount",
  updated: "updatedMachineCount",
  updating: "updatingMachineCount",
  ready: "readyMachineCount",
  unavailable: "unavailableMachineCount",
  degraded: "degradedMachineCount",
};

/** docs/monitoring.md lists them. */
export function addPoolMetrics(term: Term, { pools, machines }: Watched): void {
  term.gauge(
    "lightfoot_pool_condition",
    "1 if the condition is true.",
    ["pool", "condition", "reason"],
    (set) => {
      for (const { metadata, status } of pools.values())
        for (const { type, reason, status: answer } of status?.conditions ?? [])
          set({ pool: metadata.name, condition: type, reason }, Number(answer === "True"));
    },
  );
  term.gauge("lightfoot_pool_machines", "A pool's machines, by state.", ["pool", "state"], (set) => {
    for (const { metadata, status } of pools.values())
      for (const [state, field] of Object.entries(COUNTS))
        set({ pool: metadata.name, state }, status?.[field] ?? 0);
  });
  const firstTime = (metric: string, help: string, field: keyof Expiry): void =>
    term.gauge(metric, help, ["pool"], (set) => {
      const first = new Map<string, number>();
      for (const { status } of machines.values())
        if (status?.pool && status.certificate)
          first.set(
            status.pool,
            Math.min(first.get(status.pool) ?? Infinity, Date.parse(status.certificate[field]) / 1000),
          );
      for (const [pool, at] of first) set({ pool }, at);
    });
  firstTime(
    "lightfoot_pool_certificate_expiry_timestamp_seconds",
    "The first expiry among the certificates that a pool's machines have.",
    "expires",
  );
  firstTime("lightfoot_pool_certificate_renewal_timestamp_seconds", "When the first of them is due.", "due");
}
