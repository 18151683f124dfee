// A real API server, with a real controller and real agents, each under the account that Lightfoot makes for it.
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { request } from "node:https";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { expect } from "vitest";
import { lightfoot, program } from "../../support/cli.ts";
import { asText, module } from "../../support/documents.ts";
import { type Cluster, Daemon, startCluster, waitUntil } from "../support/cluster.ts";

export const API = "/apis/lightfoot.dev/v1";
export const SYSTEM = "/api/v1/namespaces/lightfoot-system";
export const REVISIONS = "/api/v1/namespaces/lightfoot-machines/secrets";
export const PATIENCE_MS = 120_000;

export async function startFleet({ controllers = [], controller = true } = {}) {
  const fleet = new Fleet(await startCluster({ controllers }));
  await fleet.must("install");
  fleet.controllerKubeconfig = await fleet.cluster.kubeconfigFor("lightfoot-system", "lightfoot-controller");
  if (controller) fleet.controller = fleet.startController();
  return fleet;
}

export class Fleet {
  cluster: Cluster;
  controller: Daemon;
  controllerKubeconfig = "";
  #daemons: Daemon[] = [];

  constructor(cluster) {
    this.cluster = cluster;
  }

  run(args, input = "") {
    return lightfoot([...args, "--kubeconfig", this.cluster.kubeconfig], { input: asText(input) });
  }

  async must(...args) {
    const result = await this.run(args);
    expect(result.code, result.output).toBe(0);
    return result;
  }

  async apply(documents, ...flags) {
    const result = await this.run(["apply", "-f", "-", ...flags], documents);
    expect(result.code, result.output).toBe(0);
    return result;
  }

  daemon(...args) {
    const daemon = new Daemon([process.execPath, program(), ...args], { env: { LIGHTFOOT_DEBUG: "1" } });
    this.#daemons.push(daemon);
    return daemon;
  }

  startController(kubeconfig = this.controllerKubeconfig, ...flags) {
    return this.daemon("controller", "--kubeconfig", kubeconfig, "--listen", "127.0.0.1:0", ...flags);
  }

  /** Its machines have joined, and their agents run. Nothing is published yet. */
  async pool(name, size, { start = true } = {}) {
    const machines = Array.from({ length: size }, (_, index) => new Machine(this, `${name}-${index + 1}`));
    await Promise.all(machines.map((machine) => machine.join("--label", `pool=${name}`)));
    if (start) await Promise.all(machines.map((machine) => machine.start()));
    return new Pool(this, name, machines);
  }

  async stop() {
    await Promise.all(this.#daemons.map((daemon) => daemon.stop()));
    await this.cluster.stop();
  }
}

export class Machine {
  agent: Daemon;

  constructor(fleet, name) {
    Object.assign(this, { fleet, name, root: join(fleet.cluster.folder, name) });
    this.kubeconfig = `${this.root}.kubeconfig`;
    this.write("/etc/hosts", "127.0.0.1 localhost\n10.0.0.9 theirs # keep\n");
    this.write("/etc/hostname", name);
  }

  async join(...flags) {
    const result = await this.fleet.must("join", this.name, ...flags);
    writeFileSync(this.kubeconfig, result.stdout);
    return result;
  }

  /** Resolves once the API has heard from it. */
  async start({ kubeconfig = this.kubeconfig, flags = [] } = {}) {
    const own = ["--root", this.root, "--kubeconfig", kubeconfig, "--heartbeat", "2s", "--listen", "off"];
    this.agent = this.fleet.daemon("agent", ...own, ...flags);
    await this.agent.waitUntil("it has reported", () => this.status(), PATIENCE_MS);
  }

  async status() {
    return (await this.fleet.cluster.request("GET", `${API}/machines/${this.name}`)).status;
  }

  read(path) {
    return existsSync(this.root + path) ? readFileSync(this.root + path, "utf8") : undefined;
  }

  write(path, text) {
    mkdirSync(dirname(this.root + path), { recursive: true });
    writeFileSync(this.root + path, text);
  }

  /** A Node with no kubelet, which says what the test tells it to. */
  async setNode({ spec, ...conditions } = {}) {
    const { cluster } = this.fleet;
    const path = `/api/v1/nodes/${this.name}`;
    await cluster
      .request("POST", "/api/v1/nodes", { metadata: { name: this.name } })
      .catch((error) => expect(error.status).toBe(409));
    const listed = Object.entries({ Ready: "True", ...conditions }).map(([type, status]) => ({
      type,
      status,
    }));
    await cluster.request("PATCH", `${path}/status`, { status: { conditions: listed } });
    if (spec) await cluster.request("PATCH", path, { spec });
  }

  async isCordoned() {
    return (
      (await this.fleet.cluster.request("GET", `/api/v1/nodes/${this.name}`)).spec.unschedulable === true
    );
  }
}

/** Unless `spec` says otherwise, it selects every module and every machine. */
export function poolDocument(name, spec = {}) {
  const all = { moduleSelector: {}, machineSelector: {} };
  return { apiVersion: "lightfoot.dev/v1", kind: "Pool", metadata: { name }, spec: { ...all, ...spec } };
}

export class Pool {
  /** Every status that it has had. */
  history = [];

  constructor(fleet, name, machines) {
    Object.assign(this, { fleet, name, machines, journal: join(fleet.cluster.folder, `${name}.journal`) });
    writeFileSync(this.journal, "");
    void this.#record().catch(() => undefined);
  }

  document(spec = {}) {
    const selector = { matchLabels: { pool: this.name } };
    return poolDocument(this.name, { moduleSelector: selector, machineSelector: selector, ...spec });
  }

  module(name, spec) {
    return { ...module(name, spec), metadata: { name: `${this.name}-${name}`, labels: { pool: this.name } } };
  }

  /**
   * A file, and a service that notes in the journal when it is down. It fails on the content `bad`, and stays down
   * while its machine has `/stuck`.
   */
  app(content, { onChange = "restart", file = {}, service = {}, ...spec } = {}) {
    const note = (word) => `echo "${word} $(cat etc/hostname) $(head -1 etc/app.conf)" >> ${this.journal}`;
    const cycle = `${note("down")}; sleep 0.2; while [ -e stuck ]; do sleep 0.05; done; ${note("up")}; ! grep -qx bad etc/app.conf`;
    const commands = { restart: ["sh", "-c", cycle], reload: ["sh", "-c", note("reload")] };
    return this.module("app", {
      files: [{ path: "/etc/app.conf", content: `${content}\n`, ...file }],
      services: [{ name: "app", commands, reads: [{ path: "/etc/app.conf", onChange }], ...service }],
      ...spec,
    });
  }

  /** Publishes, and waits until every machine has it. The journal then starts afresh. */
  async settle(documents, spec = {}) {
    await this.fleet.apply([documents, this.document({ maxUnavailable: "100%", allow: "cutover" })].flat());
    await this.until("Updated");
    await this.fleet.apply(this.document(spec));
    writeFileSync(this.journal, "");
    this.history.length = 0;
  }

  command(verb, ...flags) {
    return this.fleet.must("pool", verb, this.name, ...flags);
  }

  async status() {
    return (await this.fleet.cluster.request("GET", `${API}/pools/${this.name}`)).status;
  }

  /** `Ready` waits for it to be false. Gives the status, with each condition under its type. */
  async until(type, reason?, message = "") {
    const holds = async () => {
      const status = byType(await this.status());
      const condition = status[type];
      const isRight = condition?.status === (type === "Ready" && reason ? "False" : "True");
      return (
        isRight &&
        (reason ?? condition.reason) === condition.reason &&
        condition.message.includes(message) &&
        status
      );
    };
    return waitUntil(`${this.name} is ${type} ${reason ?? ""}`, holds, PATIENCE_MS).catch(async (error) => {
      const logs = [this.fleet.controller, ...this.machines.map(({ agent }) => agent)].map((each) =>
        each?.output.slice(-2500),
      );
      throw new Error([error.message, JSON.stringify(await this.status()), ...logs].join("\n\n"));
    });
  }

  /** Approves once every machine's plan waits for it. */
  async approveWhenAsked() {
    await this.command("approve", "--approve", (await this.awaitingApproval()).approval);
  }

  /** Gives the report of `pool status` once every machine's plan waits for an approval. */
  async awaitingApproval() {
    await this.until("Stalled", "AwaitingApproval");
    const waiting = async () => {
      const { json } = await this.fleet.run(["pool", "status", this.name, "--json"]);
      return json.machines.every(({ plan }) => plan?.awaitsApproval) && json;
    };
    return waitUntil("every plan waits for an approval", waiting, PATIENCE_MS);
  }

  contents(path = "/etc/app.conf") {
    return this.machines.map((machine) => machine.read(path)?.trim());
  }

  /** `[word, machine, content]` for each line of the journal. */
  entries(word?) {
    const lines = readFileSync(this.journal, "utf8").split("\n").slice(0, -1);
    return lines.map((line) => line.split(" ")).filter(([first]) => first === (word ?? first));
  }

  /** By the services' own account, which owes nothing to the controller. */
  mostDownAtOnce() {
    const down = new Set();
    const sizes = this.entries().map(
      ([word, machine]) => (word === "down" ? down.add(machine) : down.delete(machine), down.size),
    );
    return Math.max(0, ...sizes);
  }

  /** Which of the first three conditions was true, without repeats. */
  phases() {
    const all = this.history.map(({ conditions }) =>
      conditions
        .slice(0, 3)
        .filter(({ status }) => status === "True")
        .map(({ type }) => type)
        .join(),
    );
    return all.filter((phase, index) => phase !== all[index - 1]);
  }

  async stop() {
    await Promise.all(this.machines.map(({ agent }) => agent?.stop()));
  }

  async #record() {
    const { connection, credentials } = this.fleet.cluster;
    const path = `${API}/pools?watch=1&fieldSelector=metadata.name%3D${this.name}`;
    const headers = { authorization: `Bearer ${credentials.tokens.admin}` };
    const [answer] = await once(request({ ...connection, path, headers }).end(), "response");
    for await (const line of createInterface({ input: answer })) {
      const { status } = JSON.parse(line).object;
      if (status?.conditions) this.history.push(status);
    }
  }
}

export function byType(status) {
  return { ...status, ...Object.fromEntries((status?.conditions ?? []).map((each) => [each.type, each])) };
}

/** Such as `Updated !Ready:Cordoned`: what is true, and Ready if it is not. */
export function headline({ conditions }) {
  const notable = conditions.filter(({ type, status }) => (type === "Ready") !== (status === "True"));
  return notable
    .map(({ type, reason }) =>
      type === "Updated" || type === "Updating" ? type : `${type === "Ready" ? "!" : ""}${type}:${reason}`,
    )
    .join(" ");
}
