// A namespace of a test's own, with a controller that has only the rights that `install` gives it there.
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { lightfoot, program } from "../../support/cli.ts";
import { reading, secret, workload } from "../../workloads/objects.ts";
import { type ApiProxy, startApiProxy } from "../support/api-proxy.ts";
import { type Cluster, Daemon, freePort, startCluster } from "../support/cluster.ts";

export const RECORD = "lightfoot.dev/fingerprints";
export const STAMP = "lightfoot.dev/inputs";

const GROUPS = {
  Secret: "v1",
  ConfigMap: "v1",
  Event: "v1",
  CronJob: "batch/v1",
  Certificate: "lightfoot.dev/v1",
};

/** One API server for a file's tests. It has no controller manager, so only the tests move a workload's status. */
export function sharedCluster(): (options?: { isClusterWide?: boolean }) => Promise<Site> {
  let [cluster, count]: [Cluster | undefined, number] = [undefined, 0];
  beforeAll(async () => {
    cluster = await startCluster();
  });
  afterAll(() => cluster?.stop());
  return async ({ isClusterWide = false } = {}) => {
    const site = new Site(cluster!, await startApiProxy(cluster!), `test-${++count}`, isClusterWide);
    onTestFinished(() => site.end());
    await cluster!.request("POST", "/api/v1/namespaces", { metadata: { name: site.namespace } });
    return site.install();
  };
}

export class Site {
  readonly cluster: Cluster;
  readonly proxy: ApiProxy;
  readonly namespace: string;
  controller!: Daemon;
  readonly #scope: string[];
  readonly #controllers: Daemon[] = [];
  #kubeconfig = "";
  #port = 0;
  #beats = 0;

  constructor(cluster: Cluster, proxy: ApiProxy, namespace: string, isClusterWide: boolean) {
    this.cluster = cluster;
    this.proxy = proxy;
    this.namespace = namespace;
    this.#scope = isClusterWide ? [] : ["--namespace", namespace];
  }

  async install(): Promise<this> {
    const { code, output } = await lightfoot([
      "install",
      "--kubeconfig",
      this.cluster.kubeconfig,
      ...this.#scope,
    ]);
    expect(code, output).toBe(0);
    const account = await this.cluster.kubeconfigFor(
      this.#scope[1] ?? "lightfoot-system",
      "lightfoot-controller",
    );
    this.#kubeconfig = this.proxy.kubeconfig(account);
    return this;
  }

  /** Starts a controller, and does not wait for it. */
  async launch(...args: string[]): Promise<Daemon> {
    this.#port = await freePort();
    const usual = [
      "--kubeconfig",
      this.#kubeconfig,
      "--listen",
      `127.0.0.1:${this.#port}`,
      "--quiet-period",
      "200ms",
    ];
    this.controller = new Daemon([
      process.execPath,
      program(),
      "controller",
      ...usual,
      ...this.#scope,
      ...args,
    ]);
    this.#controllers.push(this.controller);
    return this.controller;
  }

  /** Starts a controller, and waits until it has seen all that is there. */
  async start(...args: string[]): Promise<void> {
    await this.launch(...args);
    await this.settle();
  }

  /** Kills the controller, and spares the next one the wait for its Lease. */
  async kill(): Promise<void> {
    await this.controller.stop();
    const leases = `/apis/coordination.k8s.io/v1/namespaces/${this.#scope[1] ?? "lightfoot-system"}/leases`;
    await this.cluster.request("DELETE", leases);
  }

  async end(): Promise<void> {
    await Promise.all(this.#controllers.map((controller) => controller.stop()));
    await this.proxy.stop();
    const output = this.#controllers.map((controller) => controller.output).join("");
    expect(output + JSON.stringify(await this.cluster.request("GET", this.path("Event")))).not.toMatch(
      /CANARY|PRIVATE KEY|is a bug/,
    );
  }

  path(kind: string, name = ""): string {
    const group = GROUPS[kind] ?? "apps/v1";
    return `/${group === "v1" ? "api" : "apis"}/${group}/namespaces/${this.namespace}/${kind.toLowerCase()}s${name && `/${name}`}`;
  }

  async create(...objects: any[]): Promise<void> {
    for (const object of objects) await this.cluster.request("POST", this.path(object.kind), object);
  }

  get = (kind: string, name: string) => this.cluster.request("GET", this.path(kind, name));
  find = (kind: string, name: string) => this.get(kind, name).catch(() => undefined);
  patch = (kind: string, name: string, patch: object) =>
    this.cluster.request("PATCH", this.path(kind, name), patch);
  delete = (kind: string, name: string) => this.cluster.request("DELETE", this.path(kind, name));
  set = (name: string, stringData: object) => this.patch("Secret", name, { stringData });
  annotate = (name: string, annotations: object) =>
    this.patch("Deployment", name, { metadata: { annotations } });

  until<T>(what: string, ask: () => T | Promise<T>): Promise<T> {
    return this.controller.waitUntil(what, ask, 60_000);
  }

  /** The workload of each template patch that the API server has taken from a controller, sorted. */
  get rolls(): string[] {
    const isRoll = ({ method, status, body }) =>
      method === "PATCH" && status === 200 && body.includes('"template"');
    const names = this.proxy.requests.filter(isRoll).map(({ path }) => path.split("/").at(-1)!);
    return names.filter((name) => !name.startsWith("beat")).toSorted();
  }

  /** Has a bystander recorded and rolled, so that whatever was due before has had its turn and its quiet period. */
  async settle(): Promise<void> {
    const name = `beat-${++this.#beats}`;
    await this.create(secret(name, { k: "1" }), workload(name, reading(name, "k")));
    await this.recorded(name);
    await this.set(name, { k: "2" });
    await this.until(`${name} rolls`, async () => (await this.events(name)).length > 0);
  }

  recorded(name: string): Promise<string> {
    return this.until(
      `${name} is recorded`,
      async () => (await this.get("Deployment", name)).metadata.annotations[RECORD],
    );
  }

  /** Settles, and then compares all the rolls so far. */
  async expectRolls(...names: string[]): Promise<void> {
    await this.until(`${names.length} have rolled`, () => this.rolls.length >= names.length);
    await this.settle();
    expect(this.rolls).toEqual(names.toSorted());
  }

  /** Each is `REASON: MESSAGE`. */
  async events(name: string): Promise<string[]> {
    const { items } = await this.cluster.request(
      "GET",
      `${this.path("Event")}?fieldSelector=involvedObject.name=${name}`,
    );
    return items.map(({ reason, message }) => `${reason}: ${message}`);
  }

  event(name: string, reason: string): Promise<string | undefined> {
    return this.until(`${name} has the Event ${reason}`, async () =>
      (await this.events(name)).find((line) => line.startsWith(`${reason}:`)),
    );
  }

  async metrics(): Promise<string> {
    return (await fetch(`http://127.0.0.1:${this.#port}/metrics`)).text();
  }
}
