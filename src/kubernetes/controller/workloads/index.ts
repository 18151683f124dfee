import { SYSTEM_NAMESPACE } from "../../client/resources.ts";
import { clusterFingerprinter } from "../key.ts";
import type { ControllerPart, ControllerSettings, Term } from "../term.ts";
import { mayFollow } from "../../workloads/interest.ts";
import { nameOf } from "../../workloads/workload.ts";
import { DataCaches, Workloads } from "./caches.ts";
import { Roller, Slots } from "./roller.ts";

const USUAL = { quietMs: 2000, maxRolls: 5, rollTimeoutMs: 10 * 60_000 };
const CONCURRENCY = 8;

export const workloadsPart: ControllerPart = {
  name: "workloads",
  customResources: () => [],
  rules: ({ namespace = SYSTEM_NAMESPACE }) => [
    {
      apiGroups: ["apps"],
      resources: ["deployments", "statefulsets", "daemonsets"],
      verbs: ["get", "list", "watch", "patch"],
    },
    { apiGroups: [""], resources: ["secrets", "configmaps"], verbs: ["get", "list", "watch"] },
    { apiGroups: [""], resources: ["events"], verbs: ["create"] },
    // For the key of the fingerprints.
    { namespace, apiGroups: [""], resources: ["secrets"], verbs: ["create"] },
  ],
  start,
};

async function start(term: Term, settings: ControllerSettings): Promise<void> {
  const fingerprints = await clusterFingerprinter(term.kube, settings.namespace ?? SYSTEM_NAMESPACE);
  const queue = term.queue("workloads", CONCURRENCY, (name) => roller.reconcile(name));
  const wake = (name: string): void => queue.add(name);
  const workloads = new Workloads(term, settings, wake);
  const inputs = new DataCaches(term, settings.namespace, fingerprints);
  const slots = new Slots(settings.maxRolls ?? USUAL.maxRolls, wake);
  const honoursReloader = settings.reloaderAnnotations ?? false;
  const rolls = term.registry.counter(
    "lightfoot_workload_rolls_total",
    "Pod templates that were changed because a key was.",
    "namespace",
  );
  const roller: Roller = new Roller({
    workloads,
    inputs,
    slots,
    fingerprints,
    honoursReloader,
    quietMs: settings.quietPeriod?.ms ?? USUAL.quietMs,
    rollTimeoutMs: settings.rollTimeout?.ms ?? USUAL.rollTimeoutMs,
    countRoll: ({ metadata }) => rolls.inc({ namespace: metadata.namespace }),
  });
  addGauges(term, roller, slots);

  await Promise.all([workloads.synced, inputs.synced]);
  inputs.onChange((namespace, id) => {
    for (const workload of workloads.all()) {
      if (workload.metadata.namespace === namespace && mayFollow(workload, id, honoursReloader))
        wake(nameOf(workload));
    }
  });
  roller.resume();
  queue.start();
}

function addGauges(term: Term, { trackers }: Roller, slots: Slots): void {
  term.gauge("lightfoot_workloads_rolling", "Rolls that count toward --max-rolls.", [], (set) =>
    set({}, slots.used),
  );
  const help = "1 for each workload whose roll waits, or cannot be judged.";
  term.gauge("lightfoot_workload_pending", help, ["kind", "namespace", "name", "reason"], (set) => {
    for (const [key, { pending }] of trackers) {
      const [kind = "", namespace = "", name = ""] = key.split("/");
      if (pending) set({ kind, namespace, name, reason: pending }, 1);
    }
  });
}
