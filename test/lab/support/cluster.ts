import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { Agent, request as httpsRequest, type RequestOptions } from "node:https";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import * as plane from "./control-plane.ts";
import { Daemon } from "./daemon.ts";
import { kubernetesTools } from "./machine.ts";
import { execute, type Outcome, outcomeOf, outputOf } from "./processes.ts";

export { Daemon };
export { waitUntil } from "./processes.ts";

export interface ClusterOptions {
  /** The controller manager's, such as `deployment` and `replicaset`, or `*` for all. With none, it does not run. */
  controllers?: readonly string[];
  scheduler?: boolean;
}

/** Where the API server listens. */
export interface Site {
  address: string;
  port: number;
  /** Put before a command, to run it on that network. */
  enter: readonly string[];
  /** A socket that leads there, if this process is not on that network. */
  socketPath?: string;
}

/** A request that would change something, from the audit log. Refused ones are among them: see `code`. */
export interface Write {
  /** `admin`, `control-plane`, `kubelet` or `system:serviceaccount:NAMESPACE:NAME`. */
  user: string;
  verb: string;
  resource: string;
  subresource?: string;
  namespace?: string;
  name?: string;
  code: number;
  /** When the server received it, in milliseconds since 1970. */
  at: number;
}

/** Starts a control plane on this machine's loopback. It has no nodes. */
export async function startCluster(options: ClusterOptions = {}): Promise<Cluster> {
  return new Cluster({ address: "127.0.0.1", port: await freePort(), enter: [] }).start(options);
}

/** Below the ports that the kernel hands out by itself, so that none takes it before its server does. */
export async function freePort(): Promise<number> {
  const port = randomInt(10_000, 32_000);
  const probe = createServer().listen(port, "127.0.0.1");
  try {
    await once(probe, "listening");
  } catch {
    return freePort();
  }
  await once(probe.close(), "close");
  return port;
}

export class Cluster {
  readonly server: string;
  /** Deleted when the cluster ends. Tests may keep files here. */
  readonly folder = mkdtempSync(join(tmpdir(), "lightfoot-cluster-"));
  /** The path of the administrator's. */
  readonly kubeconfig = join(this.folder, "admin.kubeconfig");
  credentials!: plane.Credentials;
  readonly #site: Site;
  readonly #agent = new Agent({ keepAlive: true });
  readonly #daemons: Daemon[] = [];
  // Its input closes however this process ends. The pause lets the programs die first.
  readonly #sweeper = spawn("sh", ["-c", 'cat; sleep 0.1; rm -rf "$0"', this.folder], { detached: true });
  readonly #swept = outcomeOf(this.#sweeper);
  #tools = "";
  #apiServer!: Daemon;

  constructor(site: Site) {
    this.#site = site;
    this.server = `https://${site.address}:${site.port}`;
  }

  async start({ controllers = [], scheduler = false }: ClusterOptions): Promise<this> {
    try {
      this.#tools = await kubernetesTools();
      this.credentials = await plane.prepareFolder(this.folder);
      for (const [user, token] of Object.entries(this.credentials.tokens)) this.writeKubeconfig(user, token);
      this.#run(plane.ETCD);
      await this.#startApiServer();
      if (scheduler) this.#run(plane.SCHEDULER);
      if (controllers.length > 0) await this.#startControllers(controllers);
      return this;
    } catch (error) {
      await this.stop();
      throw error;
    }
  }

  /** Returns what kubectl printed, trimmed. Rejects, with its output, unless it exits 0. */
  async kubectl(args: readonly string[], input?: string): Promise<string> {
    return outputOf(["kubectl", ...args], await this.tryKubectl(args, input)).trim();
  }

  /** For a command that may fail. A `--kubeconfig` among the arguments replaces the administrator's. */
  tryKubectl(args: readonly string[], input?: string): Promise<Outcome> {
    const own = [`--kubeconfig=${this.kubeconfig}`, `--cache-dir=${join(this.folder, "kubectl-cache")}`];
    return execute([...this.#site.enter, join(this.#tools, "kubectl"), ...own, ...args], input);
  }

  /** `kubectl apply`, of one object, a list of them, or YAML. */
  apply(objects: object | string): Promise<string> {
    const list = { apiVersion: "v1", kind: "List", items: [objects].flat() };
    return this.kubectl(["apply", "-f", "-"], typeof objects === "string" ? objects : JSON.stringify(list));
  }

  /** As the administrator unless given a token, and far quicker than kubectl. A PATCH is a merge patch. A refusal rejects, with `status`. */
  async request(
    method: string,
    path: string,
    body?: unknown,
    token = this.credentials.tokens.admin,
  ): Promise<any> {
    const headers = {
      authorization: `Bearer ${token}`,
      "content-type": method === "PATCH" ? "application/merge-patch+json" : "application/json",
      "content-length": Buffer.byteLength(JSON.stringify(body) ?? ""),
    };
    const request = httpsRequest({ ...this.connection, agent: this.#agent, method, path, headers });
    const [response] = await once(request.end(JSON.stringify(body)), "response");
    const { statusCode: status } = response;
    const answer = await text(response);
    if (status >= 300) throw Object.assign(new Error(`${method} ${path}: ${status} ${answer}`), { status });
    return response.headers["content-type"]?.includes("json") ? JSON.parse(answer) : answer;
  }

  /** How this process reaches the API server. */
  get connection(): RequestOptions {
    const { address, port, socketPath } = this.#site;
    return { host: address, port, socketPath, ca: this.credentials.cert };
  }

  /** Oldest first. */
  async writes(): Promise<Write[]> {
    // The server logs a request just after it has answered it.
    await this.request("GET", "/version");
    const lines = readFileSync(join(this.folder, "audit.log"), "utf8").split("\n").slice(0, -1);
    return lines.map((line) => {
      const { user, verb, objectRef = {}, responseStatus, requestReceivedTimestamp } = JSON.parse(line);
      const { resource, subresource, namespace, name } = objectRef;
      const at = Date.parse(requestReceivedTimestamp);
      return {
        user: user.username,
        verb,
        resource,
        subresource,
        namespace,
        name,
        code: responseStatus.code,
        at,
      };
    });
  }

  /** The path of a kubeconfig for a service account that exists. */
  async kubeconfigFor(namespace: string, serviceAccount: string): Promise<string> {
    const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${serviceAccount}/token`;
    const { status } = await this.request("POST", path, { spec: { expirationSeconds: 86_400 } });
    return this.writeKubeconfig(`${namespace}.${serviceAccount}`, status.token);
  }

  /** Returns its path. */
  writeKubeconfig(name: string, token: string, server = this.server): string {
    const path = join(this.folder, `${name}.kubeconfig`);
    writeFileSync(path, plane.kubeconfigText(server, this.credentials.cert, token));
    return path;
  }

  /** Kills it, awaits `whileDown`, and starts it again on the same port and data. */
  async restartApiServer(whileDown?: () => Promise<unknown>): Promise<void> {
    await this.#apiServer.stop();
    await whileDown?.();
    await this.#startApiServer();
  }

  /** Ends every program and deletes the files. The same happens by itself when this process ends. */
  async stop(): Promise<void> {
    this.#agent.destroy();
    await Promise.all(this.#daemons.map((daemon) => daemon.stop()));
    this.#sweeper.stdin.end();
    await this.#swept;
  }

  #run([program = "", ...args]: readonly string[]): Daemon {
    const daemon = new Daemon([...this.#site.enter, join(this.#tools, program), ...args], {
      cwd: this.folder,
    });
    this.#daemons.push(daemon);
    return daemon;
  }

  #finds(path: string): Promise<boolean> {
    return this.request("GET", path).then(Boolean, () => false);
  }

  async #startApiServer(): Promise<void> {
    this.#apiServer = this.#run(plane.apiServer(this.#site.address, this.#site.port));
    for (const path of ["/readyz", "/api/v1/namespaces/default"])
      await this.#apiServer.waitUntil(`the API server has ${path}`, () => this.#finds(path));
  }

  /** No Pod is admitted until its namespace has a service account, so the controller that makes them always runs. */
  async #startControllers(controllers: readonly string[]): Promise<void> {
    const manager = this.#run(plane.controllerManager([...controllers, "serviceaccount"]));
    const account = "/api/v1/namespaces/default/serviceaccounts/default";
    await manager.waitUntil("the controllers work", () => this.#finds(account));
  }
}
