import { existsSync } from "node:fs";
import { Cluster } from "./cluster.ts";
import { Daemon } from "./daemon.ts";
import type { Host } from "./host.ts";
import { installKubelet } from "./kubelet.ts";
import { waitUntil } from "./processes.ts";

const ADDRESS = "10.77.0.1";
const PORT = 6443;

const RELAY = `
  net.createServer((client) => stream.pipeline(client, net.connect(${PORT}, "${ADDRESS}"), client, () => {}))
    .listen(process.argv[1]);`;

/** A whole control plane on the lab's network. Its `server` and kubeconfigs work on hosts and in `lab.start`. */
export class LabCluster extends Cluster {
  #relay: Daemon | undefined;

  /** This process is not on the lab's network, so it reaches the API server through a relay at `socketPath`. */
  static async start(enter: readonly string[], socketPath: string): Promise<LabCluster> {
    const relay = new Daemon([...enter, process.execPath, "--eval", RELAY, socketPath]);
    await relay.waitUntil("the relay listens", () => existsSync(socketPath));
    const cluster = new LabCluster({ address: ADDRESS, port: PORT, enter, socketPath });
    cluster.#relay = relay;
    return cluster.start({ controllers: ["*"], scheduler: true });
  }

  /** Makes a Node of a host that was booted `forKubelet`, and waits until Pods can be scheduled on it. */
  async addNode(host: Host): Promise<void> {
    await installKubelet(host, this.writeKubeconfig("kubelet", this.credentials.tokens.kubelet));
    await waitUntil(`${host.name} is a ready Node`, () => this.#takesPods(host.name)).catch(async (error) => {
      throw new Error(`${error.message}\n${await host.run("journalctl --unit kubelet --lines 30")}`);
    });
  }

  override async stop(): Promise<void> {
    await super.stop();
    await this.#relay?.stop();
  }

  async #takesPods(name: string): Promise<boolean> {
    const { items } = await this.request("GET", `/api/v1/nodes?fieldSelector=metadata.name=${name}`);
    const isReady = ({ type, status }: any) => type === "Ready" && status === "True";
    return items.some(({ spec, status }: any) => status.conditions?.some(isReady) && !spec.taints?.length);
  }
}
