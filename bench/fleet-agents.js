// Agents that speak the real protocol and apply nothing. They share one watch and the administrator's account.
import { request } from "node:https";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

import { inParallel } from "./parallel.js";

export const API = "/apis/lightfoot.dev/v1";
export const REVISIONS = "/api/v1/namespaces/lightfoot-machines/secrets";
const LEASES = "/apis/coordination.k8s.io/v1/namespaces/lightfoot-machines/leases";
const BEAT_MS = 10_000;

class PretendAgent {
  applies = 0;
  report = { version: 1, agentVersion: "0", state: "Ready", reason: "AsDeclared", message: "", modules: [] };
  #turn = Promise.resolve();

  constructor(fleet, name) {
    Object.assign(this, { fleet, name });
  }

  hear(orders) {
    this.#turn = this.#turn.then(() => this.#obey(orders));
  }

  async #obey({ revision, grant }) {
    if (grant && grant.number > (this.report.grant?.number ?? 0)) {
      const answer = { number: grant.number, revision: grant.revision };
      this.fleet.mostDown = Math.max(this.fleet.mostDown, ++this.fleet.down);
      await this.send({ grant: { ...answer, phase: "Applying" } });
      this.fleet.down--;
      this.applies++;
      await this.send({ grant: { ...answer, phase: "Done" }, applied: grant.revision, plan: null });
    } else if (revision !== this.report.offered) {
      const disruptions = [{ target: "service:app.service", action: "restart", collateral: false }];
      const plan = {
        id: revision,
        level: "restart",
        levelToApprove: "restart",
        changes: 1,
        resources: ["file:/etc/app.conf"],
        disruptions,
      };
      await this.send({ offered: revision, plan });
    }
  }

  send(news) {
    this.report = { ...this.report, ...news };
    return this.fleet.cluster.request("PATCH", `${API}/machines/${this.name}/status`, {
      status: this.report,
    });
  }

  beat() {
    const spec = { leaseDurationSeconds: 30, renewTime: new Date().toISOString().replace("Z", "000Z") };
    return this.fleet.cluster.request("PATCH", `${LEASES}/machine-${this.name}`, { spec });
  }
}

export class PretendAgents {
  down = 0;
  mostDown = 0;
  #isStopped = false;
  #beating = [];
  #watch;

  constructor(cluster, size) {
    this.cluster = cluster;
    this.agents = Array.from({ length: size }, (_, index) => new PretendAgent(this, `m${index}`));
  }

  async start() {
    const { cluster, agents } = this;
    await inParallel(agents.length, async (index) => {
      const { name } = agents[index];
      const { apiVersion, kind, metadata } = await cluster.request("POST", `${API}/machines`, {
        apiVersion: "lightfoot.dev/v1",
        kind: "Machine",
        metadata: { name },
      });
      await cluster.request("POST", LEASES, {
        metadata: {
          name: `machine-${name}`,
          ownerReferences: [{ apiVersion, kind, name, uid: metadata.uid }],
        },
      });
    });
    await inParallel(agents.length, (index) => agents[index].beat());
    this.#beating = agents.map(async (agent, index) => {
      for (await sleep((BEAT_MS * index) / agents.length); !this.#isStopped; await sleep(BEAT_MS))
        await agent.beat();
    });
    const headers = { authorization: `Bearer ${cluster.credentials.tokens.admin}` };
    this.#watch = request({ ...cluster.connection, path: `${REVISIONS}?watch=1`, headers }, (answer) =>
      createInterface({ input: answer })
        .on("error", () => undefined)
        .on("line", (line) => this.#deliver(JSON.parse(line).object.metadata)),
    );
    this.#watch.on("error", () => undefined).end();
  }

  #deliver({ name, annotations }) {
    const orders = annotations?.["lightfoot.dev/orders"];
    if (orders) this.agents[Number(name.slice("machine-m".length))].hear(JSON.parse(orders));
  }

  stopWatching() {
    this.#watch?.destroy();
  }

  async stop() {
    this.#isStopped = true;
    this.stopWatching();
    await Promise.allSettled(this.#beating);
  }
}
