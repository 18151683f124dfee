import { afterAll, beforeAll, expect, test } from "vitest";
import { startFleet } from "./fleet.ts";

const PODS = "/api/v1/namespaces/default/pods";

let fleet;
beforeAll(async () => {
  fleet = await startFleet({ controllers: ["serviceaccount"] });
});
afterAll(() => fleet.stop());

/** With no kubelet and no grace period, an evicted Pod is gone at once. */
function addPod(nodeName, name, { owner, volumes } = {}) {
  const ownerReferences = owner && [
    { apiVersion: "apps/v1", kind: owner, name, uid: name, controller: true },
  ];
  return fleet.cluster.request("POST", PODS, {
    metadata: { name, ownerReferences },
    spec: {
      nodeName,
      volumes,
      terminationGracePeriodSeconds: 0,
      containers: [{ name: "app", image: "app" }],
    },
  });
}

async function podsOn(node) {
  const { items } = await fleet.cluster.request("GET", `${PODS}?fieldSelector=spec.nodeName%3D${node}`);
  return items.map(({ metadata }) => metadata.name);
}

async function nodePool(name) {
  const pool = await fleet.pool(name, 1);
  await pool.settle(pool.app("v1"));
  await pool.machines[0].setNode();
  return pool;
}

test("a cutover's plan names the drain and each Pod's fate, and its approval covers only the losses that it showed", async () => {
  const pool = await nodePool("shown");
  const node = "shown-1";
  await addPod(node, "bare");
  await addPod(node, "cache", { owner: "ReplicaSet", volumes: [{ name: "data", emptyDir: {} }] });
  await addPod(node, "web", { owner: "ReplicaSet" });
  await addPod(node, "logs", { owner: "DaemonSet" });
  const drain = {
    node,
    pods: [
      { pod: "default/bare", returns: "never" },
      { pod: "default/cache", returns: "itself", losesData: true },
      { pod: "default/web", returns: "itself" },
    ],
  };
  const change = pool.app("v2", { onChange: "reboot" });
  const preview = await fleet.run(["pool", "plan", "shown", "-f", "-", "--json"], change);
  expect(preview.json.groups[0].drains).toEqual([drain]);

  await fleet.apply(change);
  const { machines, approval } = await pool.awaitingApproval();
  expect(machines[0].plan.drain).toEqual(drain);
  expect((await pool.command("plan", "--json")).json.groups[0].drains).toEqual([drain]);
  for (const verb of ["plan", "status"])
    expect((await fleet.run(["pool", verb, "shown"])).stdout).toMatch(
      /drains Node shown-1, and evicts 3 Pods\n.*bare: DOES NOT RETURN.*\n.*cache: LOSES THE DATA.*\n.*default\/web\n/,
    );

  await addPod(node, "early");
  expect((await fleet.run(["pool", "approve", "shown", "--approve", approval])).code).toBe(3);
  await pool.command("pause");
  await pool.command("approve");
  await addPod(node, "late");
  await pool.command("resume");
  const again = await pool.awaitingApproval();
  expect(await podsOn(node)).toEqual(["bare", "cache", "early", "late", "logs", "web"]);
  expect([await pool.machines[0].isCordoned(), ...pool.contents()]).toEqual([false, "v1"]);

  await addPod(node, "harmless", { owner: "ReplicaSet" });
  await pool.command("approve", "--approve", again.approval);
  await pool.until("Updated");
  expect([await podsOn(node), ...pool.contents()]).toEqual([["logs"], "v2"]);
  await pool.stop();
});

test("an approved drain goes ahead by itself once the Pod that it did not cover is gone", async () => {
  const pool = await nodePool("gone");
  await fleet.apply(pool.app("v2", { onChange: "reboot" }));
  await pool.awaitingApproval();
  await pool.command("pause");
  await pool.command("approve");
  await addPod("gone-1", "debug");
  await pool.command("resume");
  await pool.awaitingApproval();
  expect(await podsOn("gone-1")).toEqual(["debug"]);

  await fleet.cluster.request("DELETE", `${PODS}/debug`);
  await pool.until("Updated");
  expect(pool.contents()).toEqual(["v2"]);
  await pool.stop();
});
