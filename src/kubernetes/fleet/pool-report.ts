import { type MachineView, poolReport } from "../../fleet/report.ts";
import type { Kube } from "../client/client.ts";
import { keyOf } from "../object.ts";
import { must } from "../../model/bug.ts";
import type { PoolReport } from "../../model/pool-report.ts";
import { noSuch } from "./lookup.ts";
import { CONTROLLER_LEASE, hasLeader, isObserved } from "./observed.ts";
import { overridesOf } from "./overrides.ts";
import { ObjectReader } from "./reading.ts";
import { expiryOf, generationsDigest, placeOfMachine } from "./resources.ts";
import { FleetWatch } from "./watch.ts";

const reader = new ObjectReader();

export function poolReports(watch: FleetWatch, now: number): PoolReport[] {
  return reader
    .select(watch.pools.values(), watch.modules.values(), watch.machines.values())
    .map((selection) => {
      const { pool, modules } = selection;
      const current = isObserved(pool) && pool.status?.observedModules === generationsDigest(modules);
      return poolReport(selection, {
        machine: (name) => viewOf(watch, name),
        paused: pool.spec?.paused === true,
        current,
        warnings: warningsOf(watch, current, now),
        now,
      });
    });
}

function warningsOf(watch: FleetWatch, isCurrent: boolean, now: number): string[] {
  if (watch.trouble) return [`this may be out of date: ${watch.trouble}`];
  if (!watch.leader.trouble && !hasLeader(watch.leader.get(keyOf(CONTROLLER_LEASE)), now))
    return ["no controller is running, so nothing moves and the conditions may be out of date"];
  return isCurrent ? [] : ["the controller has not yet seen the latest change"];
}

function viewOf(watch: FleetWatch, name: string): MachineView {
  const machine = must(watch.machines.get(name), "a selected Machine");
  const key = keyOf(placeOfMachine(name));
  const beat = watch.beats.get(key);
  return {
    uid: must(machine.metadata.uid, "a Machine's uid"),
    orders: watch.orders.get(key),
    aliveUntil: beat && expiryOf(beat),
    report: machine.status,
    node: watch.nodes.get(name),
    overrides: overridesOf(machine),
    drain: watch.drains.of(name),
  };
}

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
