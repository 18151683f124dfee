// The lab's control plane and its proxy, seen through kubectl, with none of Lightfoot's code.
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { type ApiProxy, startApiProxy } from "../support/api-proxy.ts";
import { type Cluster, Daemon, startCluster, waitUntil } from "../support/cluster.ts";
import { kubernetesTools } from "../support/machine.ts";

const MAPS = "/api/v1/namespaces/default/configmaps";

let cluster: Cluster;
let proxy: ApiProxy;
beforeAll(async () => {
  cluster = await startCluster();
  proxy = await startApiProxy(cluster);
});
afterEach(() => proxy.heal());
afterAll(async () => {
  await proxy.stop();
  await cluster.stop();
});

const create = (name: string, data = {}) => cluster.request("POST", MAPS, { metadata: { name }, data });
const throughProxy = (...args: string[]) => cluster.tryKubectl(["--kubeconfig", proxy.kubeconfig(), ...args]);

async function watch(): Promise<Daemon> {
  const get = ["--kubeconfig", proxy.kubeconfig(), "get", "--raw", `${MAPS}?watch=1`];
  const before = proxy.watches.length;
  const watcher = new Daemon([`${await kubernetesTools()}/kubectl`, ...get]);
  await watcher.waitUntil("it watches", () => proxy.watches.length > before);
  return watcher;
}

test("a service account has no rights until it is given some, and its refused write is logged", async () => {
  await cluster.apply({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "nobody" } });
  const kubeconfig = await cluster.kubeconfigFor("default", "nobody");
  const { stderr } = await cluster.tryKubectl(["--kubeconfig", kubeconfig, "create", "configmap", "no"]);
  expect(stderr).toContain("forbidden");
  expect((await cluster.writes()).at(-1)).toMatchObject({
    user: "system:serviceaccount:default:nobody",
    verb: "create",
    resource: "configmaps",
    code: 403,
  });
});

test("a write whose answer is held back has already happened", async () => {
  let found;
  proxy.faults.afterWrite = async () => (found = await cluster.request("GET", `${MAPS}/early`));
  await throughProxy("create", "configmap", "early");
  expect(found).toMatchObject({ metadata: { name: "early" } });
});

test("the proxy refuses a chosen request, and cuts everything off", async () => {
  proxy.faults.refuse = ({ isWrite }) => (isWrite ? 409 : undefined);
  expect((await throughProxy("create", "configmap", "refused")).stderr).toContain("answers 409");
  await expect(cluster.request("GET", `${MAPS}/refused`)).rejects.toMatchObject({ status: 404 });
  proxy.partition();
  expect((await throughProxy("create", "configmap", "cut")).code).toBe(1);
});

test("the proxy silences a watch, drops an event, splits characters and expires a watch", async () => {
  const silenced = await watch();
  proxy.silenceWatches();
  const watcher = await watch();
  proxy.faults.onEvent = ({ object }) => object.metadata.name === "lost" && "drop";
  proxy.faults.splitCharacters = true;
  await create("lost");
  await create("heard", { word: "größe" });
  await waitUntil("the event arrives", () => watcher.output.includes("größe"));
  proxy.expireWatches();
  const { stdout } = await watcher.ended;
  expect(stdout).toContain('"code":410');
  expect(stdout).not.toContain("lost");
  expect(silenced.isRunning).toBe(true);
  expect((await silenced.stop()).stdout).not.toContain("heard");
});

test("objects outlast a restart of the API server", async () => {
  const { metadata } = await create("lasting");
  await cluster.restartApiServer();
  expect((await cluster.request("GET", `${MAPS}/lasting`)).metadata.uid).toBe(metadata.uid);
});
