import { noSuch } from "../../../kubernetes/fleet/lookup.ts";
import { poolReports } from "../../../kubernetes/fleet/pool-report.ts";
import { FleetWatch } from "../../../kubernetes/fleet/watch.ts";
import type { Kube } from "../../../kubernetes/client/client.ts";
import type { PoolReport } from "../../../model/pool-report.ts";

export async function watching<T>(kube: Kube, work: (watch: FleetWatch) => Promise<T> | T): Promise<T> {
  const watch = await FleetWatch.open(kube);
  try {
    await watch.lookAtDrains();
    return await work(watch);
  } finally {
    watch.close();
  }
}

export function reportOn(watch: FleetWatch, name: string): PoolReport {
  const report = poolReports(watch, Date.now()).find((each) => each.name === name);
  if (report) return report;
  throw noSuch("Pool", name, watch.pools.keys());
}
