import { afterAll, beforeAll, expect, test } from "vitest";
import { program } from "../../support/cli.ts";
import { secret, sharers } from "../../workloads/objects.ts";
import { type Lab, startLab } from "../support/lab.ts";

const USERS_OF_A = ["env-a", "init-a", "items-a"];

let lab: Lab;
beforeAll(async () => {
  lab = await startLab();
});
afterAll(() => lab.stop());

/** Each container prints the values that it was started with. All but an init container then stay. */
function runnable(object) {
  const { spec } = object.spec.template;
  const say = 'echo "$A$B$C$D$(cat /files /files/* 2>/dev/null)"';
  for (const each of [...spec.containers, ...(spec.initContainers ?? [])]) {
    const command = ["sh", "-c", each.name === "init" ? say : `${say}; trap exit TERM; sleep 1000 & wait`];
    Object.assign(each, { command, imagePullPolicy: "Never" });
  }
  return object;
}

test("real Pods are replaced only for a key that they use, one workload at a time, and then see the new value", async () => {
  const [cluster, host] = await Promise.all([lab.cluster(), lab.host({ forKubelet: true })]);
  await cluster.addNode(host);
  const lightfoot = [process.execPath, program()];
  expect(await lab.client([...lightfoot, "install", "--kubeconfig", cluster.kubeconfig])).toMatchObject({
    code: 0,
  });
  const kubeconfig = await cluster.kubeconfigFor("lightfoot-system", "lightfoot-controller");
  const controller = lab.start([
    ...lightfoot,
    "controller",
    "--kubeconfig",
    kubeconfig,
    "--max-rolls",
    "1",
    "--quiet-period",
    "200ms",
  ]);
  await cluster.apply([secret("shared", { A: "a1", B: "b1", C: "c1", D: "d1" }), ...sharers().map(runnable)]);

  const list = async (path) => (await cluster.request("GET", path.replace("*", "namespaces/default"))).items;
  /** The Pod of each workload, if there are only those eight and all are ready. */
  const steadyPods = async () => {
    const pods = await list("/api/v1/*/pods");
    const isReady = ({ metadata, status }) =>
      !metadata.deletionTimestamp && status.containerStatuses?.[0].ready;
    return (
      pods.length === 8 &&
      pods.every(isReady) &&
      new Map(pods.map(({ metadata }) => [metadata.labels.app, metadata]))
    );
  };
  const before = await controller.waitUntil("eight Pods are ready", steadyPods);
  await controller.waitUntil("all are seen to serve", async () => {
    const kinds = await Promise.all(
      ["deployments", "statefulsets", "daemonsets"].map((kind) => list(`/apis/apps/v1/*/${kind}`)),
    );
    return kinds
      .flat()
      .every(
        ({ metadata, status }) =>
          metadata.annotations["lightfoot.dev/fingerprints"] && (status.readyReplicas || status.numberReady),
      );
  });

  for (const stringData of [{ foo: "bar" }, { A: "a2" }])
    await cluster.request("PATCH", "/api/v1/namespaces/default/secrets/shared", { stringData });
  const replacedIn = (pods) =>
    [...pods].filter(([app, { uid }]) => uid !== before.get(app).uid).map(([app]) => app);
  const after = await controller.waitUntil("three are replaced", async () => {
    const pods = await steadyPods();
    return pods && replacedIn(pods).length >= 3 && pods;
  });
  expect(replacedIn(after).toSorted()).toEqual(USERS_OF_A);
  for (const app of USERS_OF_A)
    expect(await cluster.kubectl(["logs", after.get(app).name, "--all-containers"])).toBe("a2");
  const reasons = (await list("/api/v1/*/events?fieldSelector=source=lightfoot")).map(({ reason }) => reason);
  expect(reasons.toSorted()).toEqual(["RollQueued", "RollQueued", "Rolled", "Rolled", "Rolled"]);
});
