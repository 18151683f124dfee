// The controller in a cluster of 9,000 Secrets and ConfigMaps: its memory, and how soon a roll starts. Needs the lab's Kubernetes.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { loadLab } from "./lab.js";
import { median, PROGRAM, ROUNDS, residentMegabytes } from "./measure.js";
import { inParallel } from "./parallel.js";

const OBJECTS = 9000;
const TOTAL_BYTES = 200e6;
const WORKLOADS = 500;
const OPTED_IN = 15;
const NAMESPACES = 10;
const QUIET_MS = 2000;
const UNUSED_CHANGES = 2000;
/** One object in a hundred is large, as Helm's releases are, and those hold a quarter of the bytes. */
const LARGE = { every: 100, share: 0.25 };

const namespaceOf = (index) => `team-${index % NAMESPACES}`;
const pathOf = (index) =>
  `/api/v1/namespaces/${namespaceOf(index)}/${index < OBJECTS / 2 ? "secrets" : "configmaps"}`;
const deploymentsOf = (index) => `/apis/apps/v1/namespaces/${namespaceOf(index)}/deployments`;
const range = (count) => Array.from({ length: count }, (_, index) => index);

/** The small ones are as `kubectl apply` leaves them, with a second copy in an annotation. */
function dataObject(index) {
  const isLarge = index % LARGE.every === 0;
  const size = isLarge
    ? (TOTAL_BYTES * LARGE.share) / (OBJECTS / LARGE.every)
    : (TOTAL_BYTES * (1 - LARGE.share)) / (OBJECTS - OBJECTS / LARGE.every);
  const bulk = randomBytes(size / 2).toString("hex");
  const data = { used: "MA==", bulk: index < OBJECTS / 2 ? Buffer.from(bulk).toString("base64") : bulk };
  const annotations = isLarge
    ? {}
    : { "kubectl.kubernetes.io/last-applied-configuration": JSON.stringify({ data }) };
  return { metadata: { name: `data-${index}`, annotations }, data };
}

function deployment(index) {
  const labels = { app: `app-${index}` };
  const env = [{ name: "USED", valueFrom: { secretKeyRef: { name: `data-${index}`, key: "used" } } }];
  const template = { metadata: { labels }, spec: { containers: [{ name: "app", image: "app", env }] } };
  const annotations = index < OPTED_IN ? { "lightfoot.dev/reload": "true" } : {};
  return {
    metadata: { name: labels.app, annotations },
    spec: { selector: { matchLabels: labels }, template },
  };
}

async function fill(cluster) {
  await inParallel(NAMESPACES, (index) =>
    cluster.request("POST", "/api/v1/namespaces", { metadata: { name: namespaceOf(index) } }),
  );
  await inParallel(OBJECTS, (index) => cluster.request("POST", pathOf(index), dataObject(index)));
  await inParallel(WORKLOADS, (index) => cluster.request("POST", deploymentsOf(index), deployment(index)));
}

function memoryOf({ pid }) {
  const megabytes = (field) => Math.round(residentMegabytes(pid, field));
  return `${megabytes("VmRSS")} MB now, ${megabytes("VmHWM")} MB at its peak`;
}

const logged = (controller, event) => controller.output.split(`"event":"${event}"`).length - 1;

/** From the API server's receipt of each change to its receipt of the roll, less the quiet period. */
async function rollDelays(cluster, controller) {
  for (const round of range(ROUNDS)) {
    for (const index of range(OPTED_IN))
      await cluster.request("PATCH", `${pathOf(index)}/data-${index}`, {
        stringData: { used: `round ${round}` },
      });
    await controller.waitUntil(
      "all have rolled",
      () => logged(controller, "Rolled") >= (round + 1) * OPTED_IN,
    );
  }
  const patches = (await cluster.writes()).filter(({ verb, code }) => verb === "patch" && code === 200);
  const timesOf = (wanted) =>
    patches
      .filter(({ name }) => name === wanted)
      .map(({ at }) => at)
      .slice(-ROUNDS);
  return range(OPTED_IN).flatMap((index) => {
    const changes = timesOf(`data-${index}`);
    return timesOf(`app-${index}`).map((at, round) => at - changes[round] - QUIET_MS);
  });
}

async function measure(cluster, controller) {
  const isRecorded = async (index) =>
    (await cluster.request("GET", `${deploymentsOf(index)}/app-${index}`)).metadata.annotations[
      "lightfoot.dev/fingerprints"
    ];
  const startedAt = performance.now();
  for (const index of range(OPTED_IN))
    await controller.waitUntil("it is recorded", () => isRecorded(index), 600_000);
  console.log(
    `At work after ${((performance.now() - startedAt) / 1000).toFixed(1)} s: ${memoryOf(controller)}`,
  );

  const delays = await rollDelays(cluster, controller);
  console.log(
    `${delays.length} rolls, after the quiet period's end: median ${median(delays)} ms, worst ${Math.max(...delays)} ms`,
  );

  await inParallel(UNUSED_CHANGES, (step) => {
    const index = WORKLOADS + step * 4;
    return cluster.request("PATCH", `${pathOf(index)}/data-${index}`, { data: { used: "MQ==" } });
  });
  await sleep(QUIET_MS * 2);
  console.log(`After ${UNUSED_CHANGES} changes to unused objects: ${memoryOf(controller)}`);

  await cluster.restartApiServer();
  await cluster.request("PATCH", `${pathOf(0)}/data-0`, { stringData: { used: "last" } });
  await controller.waitUntil("it rolls again", () => logged(controller, "Rolled") > delays.length, 600_000);
  await sleep(QUIET_MS * 5);
  console.log(
    `After a restart of the API server: ${memoryOf(controller)}; ${logged(controller, "Rolled")} rolls for ${delays.length + 1} changes`,
  );
}

export async function run() {
  const { Daemon, startCluster } = await loadLab("cluster.ts");
  const cluster = await startCluster();
  let controller;
  try {
    await fill(cluster);
    execFileSync(process.execPath, [PROGRAM, "install", "--kubeconfig", cluster.kubeconfig]);
    const kubeconfig = await cluster.kubeconfigFor("lightfoot-system", "lightfoot-controller");
    const flags = ["--kubeconfig", kubeconfig, "--listen", "off", "--quiet-period", `${QUIET_MS}ms`];
    console.log(
      `${OBJECTS} Secrets and ConfigMaps of ${TOTAL_BYTES / 1e6} MB, and ${OPTED_IN} of ${WORKLOADS} Deployments opted in`,
    );
    controller = new Daemon([process.execPath, PROGRAM, "controller", ...flags]);
    await measure(cluster, controller);
  } finally {
    await controller?.stop();
    await cluster.stop();
  }
}
