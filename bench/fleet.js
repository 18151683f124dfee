// A rollout over 100 and 1,000 machines on a real API server, with pretend agents. Needs the lab's Kubernetes.
import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { API, PretendAgents, REVISIONS } from "./fleet-agents.js";
import { loadLab } from "./lab.js";
import { PROGRAM, processorSeconds, residentMegabytes } from "./measure.js";

import { inParallel } from "./parallel.js";

const SIZES = (process.env.BENCH_MACHINES ?? "100,1000").split(",").map(Number);
const BARE_AT_ONCE = 32;
const IDLE_MS = 30_000;

const moduleSpec = (version) => ({
  files: [
    {
      path: "/etc/app.conf",
      template: true,
      content: `${version} on {{ machine.name }}\n${"setting = 1\n".repeat(80)}`,
    },
  ],
  services: [{ name: "app", reads: [{ path: "/etc/app.conf" }] }],
});
const ours = (kind, spec) => ({ apiVersion: "lightfoot.dev/v1", kind, metadata: { name: "all" }, spec });

export async function untilUpdated(cluster, size, revision) {
  for (; ; await sleep(100)) {
    const { status } = await cluster.request("GET", `${API}/pools/all`);
    const isUpdated = status?.conditions.some(
      ({ type, status: answer }) => type === "Updated" && answer === "True",
    );
    if (isUpdated && status.updatedMachineCount === size && status.revision.startsWith(`${revision}-`))
      return;
  }
}

/** The writes other than heartbeats during `work`, and how long it took. */
async function counting(cluster, work) {
  const before = (await cluster.writes()).length;
  const began = performance.now();
  await work();
  const seconds = (performance.now() - began) / 1000;
  const all = (await cluster.writes()).slice(before);
  return { seconds, writes: all.filter(({ resource }) => resource !== "leases") };
}

/** As many writes of the same kinds, with no controller and nothing waiting for anything else. */
function writeBare(cluster, agents, writes) {
  return inParallel(
    writes.length,
    (index) => {
      const agent = agents[index % agents.length];
      if (writes[index].resource === "machines") return agent.send({ message: `bare ${index}` });
      return cluster.request("PATCH", `${REVISIONS}/machine-${agent.name}`, {
        metadata: { annotations: { bare: `${index}` } },
      });
    },
    BARE_AT_ONCE,
  );
}

/** Publishes a first revision to the pretend agents, and gives the controller that rolls it out. */
export async function startPool(cluster, fleet, Daemon) {
  execFileSync(process.execPath, [PROGRAM, "install", "--kubeconfig", cluster.kubeconfig]);
  await fleet.start();
  await cluster.apply([
    ours("Module", moduleSpec("one")),
    ours("Pool", { moduleSelector: {}, machineSelector: {}, maxUnavailable: "10%" }),
  ]);
  const kubeconfig = await cluster.kubeconfigFor("lightfoot-system", "lightfoot-controller");
  return new Daemon([process.execPath, PROGRAM, "controller", "--kubeconfig", kubeconfig, "--listen", "off"]);
}

export async function rollOut(cluster, size) {
  await cluster.request("PATCH", `${API}/modules/all`, { spec: moduleSpec("two") });
  await untilUpdated(cluster, size, 2);
}

async function measure({ startCluster, Daemon }, size) {
  const cluster = await startCluster();
  const fleet = new PretendAgents(cluster, size);
  let controller;
  try {
    controller = await startPool(cluster, fleet, Daemon);
    await untilUpdated(cluster, size, 1);
    await sleep(2000);

    const processorBefore = processorSeconds(controller.pid);
    fleet.mostDown = 0;
    const roll = await counting(cluster, () => rollOut(cluster, size));
    const processor = processorSeconds(controller.pid) - processorBefore;
    if (fleet.mostDown > size / 10 || fleet.agents.some(({ applies }) => applies !== 2))
      throw new Error("The rollout went wrong.");
    await sleep(2000);
    const idle = await counting(cluster, () => sleep(IDLE_MS));
    const megabytes = residentMegabytes(controller.pid, "VmHWM");
    await controller.stop();
    fleet.stopWatching();
    const bare = await counting(cluster, () => writeBare(cluster, fleet.agents, roll.writes));
    return {
      machines: size,
      "writes each": +(roll.writes.length / size).toFixed(2),
      "roll, s": +roll.seconds.toFixed(1),
      "bare, s": +bare.seconds.toFixed(1),
      ratio: +(roll.seconds / bare.seconds).toFixed(2),
      "controller CPU, s": +processor.toFixed(1),
      "peak MB": Math.round(megabytes),
      "idle writes": idle.writes.length,
    };
  } finally {
    await controller?.stop();
    await fleet.stop();
    await cluster.stop();
  }
}

export async function run() {
  const lab = await loadLab("cluster.ts");
  const rows = [];
  for (const size of SIZES) rows.push(await measure(lab, size));
  console.table(rows);
}
