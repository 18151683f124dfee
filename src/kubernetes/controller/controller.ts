import { setMaxListeners } from "node:events";
import { Gauge, Registry } from "prom-client";
import type { Log } from "../../os/daemon/log.ts";
import { addProcessMetrics } from "../../os/daemon/process-metrics.ts";
import type { Endpoints, DaemonHealth } from "../../os/daemon/server.ts";
import { troubleOf } from "../../os/daemon/trouble.ts";
import { backoffMs, pause } from "../../os/daemon/waiting.ts";
import type { Kube } from "../client/client.ts";
import type { Candidate } from "../client/election.ts";
import type { ControllerPart, ControllerSettings } from "./part.ts";
import { partsFor } from "./manifests.ts";
import { Term } from "./term.ts";

const LEASE_FAILURES_TOLERATED = 2;
const START_RETRY_MS = [500, 30_000] as const;

/** Runs the parts while it leads, and stands by while another does. */
export class Controller implements Candidate, Endpoints {
  readonly #kube: Kube;
  readonly #log: Log;
  readonly #settings: ControllerSettings;
  readonly #registry = new Registry();
  readonly #leading = new Gauge({
    name: "lightfoot_leader",
    help: "1 while it leads.",
    registers: [this.#registry],
  });
  readonly #unstarted = new Map<ControllerPart, string | undefined>();
  #term: Term | undefined;
  #lease: DaemonHealth = { status: "starting" };
  #lastSaid: string | undefined;

  constructor(kube: Kube, log: Log, settings: ControllerSettings, version: string) {
    this.#kube = kube;
    this.#log = log;
    this.#settings = settings;
    addProcessMetrics(this.#registry, version);
  }

  /** Each term starts from fresh lists, so nothing that another leader did in between is missed. */
  elected(signal: AbortSignal): void {
    setMaxListeners(0, signal);
    const term = (this.#term = new Term(this.#kube, this.#log, signal));
    this.#leading.set(1);
    this.#log.info({ event: "leading" }, "leading");
    signal.addEventListener("abort", () => {
      this.#term = undefined;
      this.#unstarted.clear();
      this.#leading.set(0);
      this.#log.info({ event: "following" }, "no longer leading");
    });
    for (const part of partsFor(this.#settings)) void this.#start(part, term);
  }

  tried(result: Parameters<Candidate["tried"]>[0]): void {
    if ("error" in result) {
      const { error, failures } = result;
      if (failures > LEASE_FAILURES_TOLERATED) this.#lease = { status: "failing", reason: error.reason };
      const hint = error.code === 404 ? "; run lightfoot install" : "";
      return this.#sayOnce("error", `cannot use the Lease: ${error.message}${hint}`);
    }
    this.#lease = { status: "ok" };
    if (this.#term) this.#lastSaid = undefined;
    else this.#sayOnce("info", `standing by, while ${result.leader} leads`);
  }

  health(): DaemonHealth {
    const reason = this.#term?.trouble ?? [...this.#unstarted.values()].find(Boolean);
    if (this.#lease.status !== "ok") return this.#lease;
    if (reason) return { status: "failing", reason };
    return { status: this.#unstarted.size > 0 ? "starting" : "ok" };
  }

  async metrics(): Promise<string> {
    return `${await this.#registry.metrics()}\n${(await this.#term?.registry.metrics()) ?? ""}`;
  }

  async #start(part: ControllerPart, term: Term): Promise<void> {
    this.#unstarted.set(part, undefined);
    for (let failures = 1; !term.signal.aborted; failures++) {
      try {
        await part.start(term, this.#settings);
        this.#unstarted.delete(part);
        return this.#log.info({ event: "watching", part: part.name }, `watching ${part.name}`);
      } catch (error) {
        if (term.signal.aborted) return;
        const { reason, message } = troubleOf(error);
        this.#unstarted.set(part, reason);
        this.#log.error({ event: "error", part: part.name, reason }, message);
        await pause(backoffMs(failures, ...START_RETRY_MS), term.signal);
      }
    }
  }

  #sayOnce(level: "info" | "error", message: string): void {
    if (message !== this.#lastSaid) this.#log[level]({ event: "lease" }, message);
    this.#lastSaid = message;
  }
}
