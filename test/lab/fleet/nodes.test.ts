import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { program } from "../../support/cli.ts";
import { module } from "../../support/documents.ts";
import { POD_IMAGE } from "../support/kubelet.ts";
import { type Lab, startLab } from "../support/lab.ts";
import { waitUntil } from "../support/processes.ts";
import { installUnits, SLEEPER } from "../support/systemd.ts";
import { API, byType, headline, poolDocument } from "./fleet.ts";

const PATIENCE_MS = 400_000;
const labels = { app: "web" };

const CONTROLLER = ["--namespace=lightfoot-system", "deployment/lightfoot-controller"];
const IMAGE = "lab.test/lightfoot:1";
/** What the Dockerfile makes, from the host's own Node, since the lab has no registry to pull that from. */
const IMPORT_IMAGE = `
  tar -ch /usr/local/bin/node /opt/lightfoot $(ldd /usr/local/bin/node | grep -o '/[^ ]*') 2>/dev/null |
    docker import --change 'ENTRYPOINT ["node", "/opt/lightfoot/lightfoot.cjs"]' --change 'ENV PATH=/usr/local/bin' - ${IMAGE}
  docker save ${IMAGE} | ctr --namespace k8s.io images import -`;

let lab: Lab;
beforeAll(async () => {
  lab = await startLab();
});
afterAll(() => lab.stop());

const web = {
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name: "web" },
  spec: {
    replicas: 2,
    selector: { matchLabels: labels },
    template: {
      metadata: { labels },
      spec: {
        containers: [
          {
            name: "web",
            image: POD_IMAGE,
            imagePullPolicy: "Never",
            command: ["sh", "-c", "trap exit TERM; sleep 9999 & wait"],
          },
        ],
      },
    },
  },
};
const budget = {
  apiVersion: "policy/v1",
  kind: "PodDisruptionBudget",
  metadata: { name: "web" },
  spec: { minAvailable: 1, selector: { matchLabels: labels } },
};
const tuning = (content) =>
  module("tuning", {
    files: [{ path: "/etc/tuning.conf", content }],
    services: [{ name: "tuner", reads: [{ path: "/etc/tuning.conf", onChange: "reboot" }] }],
  });

test("the example is served with TLS, a reboot rolls through the controller's own two Nodes within a disruption budget, and someone else's cordon stays", async () => {
  const [cluster, ...hosts] = await Promise.all([
    lab.cluster(),
    lab.host({ forKubelet: true }),
    lab.host({ forKubelet: true }),
  ]);
  const admin = async (...args) => {
    const result = await lab.client([
      process.execPath,
      program(),
      ...args,
      "--kubeconfig",
      cluster.kubeconfig,
    ]);
    expect(result.code, result.stderr).toBe(0);
    return result.stdout;
  };
  await admin("install", "--image", IMAGE);
  // The lab has no Service network, so the Pods reach the API server directly.
  const env = [
    { name: "KUBERNETES_SERVICE_HOST", value: "10.77.0.1" },
    { name: "KUBERNETES_SERVICE_PORT", value: "6443" },
  ];
  const direct = {
    spec: { template: { spec: { hostNetwork: true, containers: [{ name: "controller", env }] } } },
  };
  await cluster.kubectl(["patch", ...CONTROLLER, "-p", JSON.stringify(direct)]);
  await Promise.all(
    hosts.map(async (host) => {
      await cluster.addNode(host);
      await host.run(IMPORT_IMAGE);
      await installUnits(host, { "tuner.service": `${SLEEPER}[Install]\nWantedBy=multi-user.target\n` });
      await host.write(
        "/etc/lightfoot.kubeconfig",
        await admin("join", host.name, "--label", "role=worker"),
        0o600,
      );
      await host.run(
        "systemctl enable --now tuner; lightfoot agent --install --kubeconfig /etc/lightfoot.kubeconfig --heartbeat 3s",
      );
    }),
  );
  const status = async () => byType((await cluster.request("GET", `${API}/pools/nodes`)).status);
  const until = (what, holds) =>
    waitUntil(what, async () => holds(await status()), PATIENCE_MS).catch(async (error) => {
      throw new Error(`${error.message}\n${await cluster.kubectl(["get", "lightfoot", "-o", "yaml"])}`);
    });
  const serving = async () => {
    const { items } = await cluster.request("GET", "/api/v1/namespaces/default/pods");
    return items.filter(
      ({ metadata, status: own }) => !metadata.deletionTimestamp && own.containerStatuses?.[0].ready,
    ).length;
  };
  const boots = () => Promise.all(hosts.map((host) => host.read("/proc/sys/kernel/random/boot_id")));
  const cordons = async () =>
    (await cluster.request("GET", "/api/v1/nodes")).items.map(({ spec }) => spec.unschedulable === true);

  await cluster.kubectl(["rollout", "status", ...CONTROLLER, "--timeout=5m"]);
  const example = join(import.meta.dirname, "../../../examples/fleet");
  await waitUntil("both agents have reported", async () =>
    (await cluster.request("GET", `${API}/machines`)).items.every((each) => each.status),
  );
  expect(await admin("pool", "plan", "worker", "-f", example)).toMatch(/reload nginx.service/);
  await admin("apply", "-f", example);
  await admin("pool", "status", "worker", "--watch", "--timeout", "5m");
  await hosts[1].write("/root/ca.pem", await admin("secret", "get", "ca", "ca.crt"));
  const { name, address } = hosts[0];
  const fetched = await hosts[1].run(
    `curl -sS --cacert /root/ca.pem --resolve ${name}:8443:${address} https://${name}:8443/`,
  );
  expect(fetched).toBe(`hello from ${name}`);
  await cluster.kubectl(["delete", "pool", "worker"]);

  await cluster.apply([web, budget, tuning("one\n"), poolDocument("nodes")]);
  await waitUntil("both Pods serve", async () => (await serving()) === 2, PATIENCE_MS);
  await until(
    "both wait for an approval",
    ({ Stalled }) => Stalled?.reason === "AwaitingApproval" && Stalled.message.includes(" and "),
  );
  expect(await admin("pool", "plan", "nodes")).toMatch(/cut over: reboot the machine/);
  const before = await boots();

  const seen = { fewestPods: 2, mostCordons: 0, phases: new Set() };
  await admin("pool", "approve", "nodes");
  await until("the pool is updated", async (now) => {
    seen.fewestPods = Math.min(seen.fewestPods, await serving());
    seen.mostCordons = Math.max(seen.mostCordons, (await cordons()).filter(Boolean).length);
    seen.phases.add(headline(now).split(" ")[0]);
    return headline(now) === "Updated";
  });
  expect(seen).toEqual({ fewestPods: 1, mostCordons: 1, phases: new Set(["Updating", "Updated"]) });
  const after = await boots();
  expect(after.filter((boot) => before.includes(boot))).toEqual([]);
  expect(await cordons()).toEqual([false, false]);
  const ends = (await cluster.writes()).filter(
    ({ user, resource }) => user.endsWith("lightfoot-controller") && resource === "pods",
  );
  expect(new Set(ends.map(({ subresource }) => subresource))).toEqual(new Set(["eviction"]));
  expect(ends.some(({ code }) => code === 429)).toBe(true);

  // The cordoned one is unavailable already, so it goes, and then leaves the other no budget.
  await cluster.kubectl(["cordon", hosts[0].name]);
  await cluster.apply([tuning("two\n"), poolDocument("nodes", { allow: "cutover" })]);
  await until(
    "only the cordoned one has gone",
    (now) => headline(now) === "Stalled:BudgetExhausted !Ready:Cordoned" && now.updatedMachineCount === 1,
  );
  expect((await boots()).map((boot) => after.includes(boot))).toEqual([false, true]);
  expect(await cordons()).toEqual([true, false]);
}, 900_000);
