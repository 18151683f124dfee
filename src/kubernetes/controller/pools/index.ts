import { MACHINES_NAMESPACE, SYSTEM_NAMESPACE } from "../../client/resources.ts";
import { clusterFingerprinter } from "../key.ts";
import type { ControllerPart, Rule, Term } from "../term.ts";
import { fleetResources } from "../../fleet/crds.ts";
import { heartbeatPolicy } from "../../fleet/machine-access.ts";
import { OVERRIDES } from "../../fleet/overrides.ts";
import { API_GROUP } from "../../object.ts";
import type { Expiry } from "#model/machine.ts";
import type { PoolCounts } from "#model/pool.ts";
import { Cordons } from "./cordons.ts";
import { Deliveries } from "./deliveries.ts";
import { PoolReconciler } from "./reconcile.ts";
import { FleetTargets } from "./targets.ts";
import { PoolCaches } from "./watched.ts";

const POOLS_AT_ONCE = 4;
/** A pool is decided as a whole, so reports are gathered for longer the more machines there are. */
const GATHER_MS_PER_MACHINE = 0.05;

const READ = ["get", "list", "watch"];
const RULES: Rule[] = [
  { apiGroups: [API_GROUP], resources: ["modules", "programs", "recipes", "pools", "machines"], verbs: READ },
  { apiGroups: [API_GROUP], resources: ["pools/status"], verbs: ["update"] },
  // To remove an override once it is spent.
  { apiGroups: [API_GROUP], resources: ["machines"], verbs: ["patch"] },
  { apiGroups: [""], resources: ["nodes"], verbs: [...READ, "patch"] },
  { apiGroups: [""], resources: ["pods"], verbs: ["list"] },
  { apiGroups: [""], resources: ["pods/eviction"], verbs: ["create"] },
  { namespace: "default", apiGroups: [""], resources: ["events"], verbs: ["create"] },
  { namespace: SYSTEM_NAMESPACE, apiGroups: [""], resources: ["configmaps"], verbs: READ },
  {
    namespace: SYSTEM_NAMESPACE,
    apiGroups: [""],
    resources: ["secrets"],
    verbs: [...READ, "create", "update"],
  },
  {
    namespace: MACHINES_NAMESPACE,
    apiGroups: [""],
    resources: ["secrets"],
    verbs: [...READ, "create", "patch", "delete"],
  },
  { namespace: MACHINES_NAMESPACE, apiGroups: ["coordination.k8s.io"], resources: ["leases"], verbs: READ },
];

export const poolsPart: ControllerPart = {
  name: "pools",
  customResources: fleetResources,
  rules: () => RULES,
  manifests: heartbeatPolicy,
  start,
};

async function start(term: Term): Promise<void> {
  const fingerprint = await clusterFingerprinter(term.kube, SYSTEM_NAMESPACE);
  const queue = term.queue("pools", POOLS_AT_ONCE, (name) => reconciler.reconcile(name));
  const wakeAll = (): void => watched.pools.keys().forEach((name) => queue.add(name));
  const wakePoolsOf = (machine: string): void => {
    const holders = watched.pools
      .values()
      .filter(({ status }) => status?.rollout?.slots.some((slot) => slot.machine === machine));
    const gatherMs = targets.poolsOf.size * GATHER_MS_PER_MACHINE;
    const names = [...(targets.poolsOf.get(machine) ?? []), ...holders.map(({ metadata }) => metadata.name)];
    for (const pool of names) queue.add(pool, gatherMs);
  };
  const watched: PoolCaches = new PoolCaches(term, {
    inputs: (change) => {
      targets.inputsChanged(change);
      wakeAll();
    },
    // A slot that one pool frees may be what a machine waits for in another.
    pool: (name) =>
      [name, ...watched.pools.keys()].forEach((each) =>
        queue.add(each, targets.poolsOf.size * GATHER_MS_PER_MACHINE),
      ),
    machine: (name) => {
      const machine = watched.machines.get(name);
      if (!machine) targets.reader.machines.forget(name);
      if (!machine || machine.metadata.annotations?.[OVERRIDES] !== undefined) deliveries.queue.add(name);
      targets.machineReported();
      wakePoolsOf(name);
    },
    node: (name) => cordons.queue.add(name),
    secret: ({ owner }) => {
      if (owner?.kind === "Machine") deliveries.queue.add(owner.name);
    },
  });
  const targets = new FleetTargets(term, watched, fingerprint);
  const cordons = new Cordons(term, watched, wakePoolsOf);
  const deliveries = new Deliveries(term, watched);
  const reconciler = new PoolReconciler({ term, watched, targets, cordons, deliveries });
  addPoolMetrics(term, watched);
  await Promise.all(watched.all.map(({ synced }) => synced));
  for (const each of [queue, cordons.queue, deliveries.queue]) each.start();
}

const COUNTS: Record<string, keyof PoolCounts> = {
  all: "machineCount",
  updated: "updatedMachineCount",
  updating: "updatingMachineCount",
  ready: "readyMachineCount",
  unavailable: "unavailableMachineCount",
  degraded: "degradedMachineCount",
};

/** docs/monitoring.md lists them. */
function addPoolMetrics(term: Term, { pools, machines }: PoolCaches): void {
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
