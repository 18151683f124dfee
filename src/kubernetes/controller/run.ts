import { setMaxListeners } from "node:events";
import { setFlagsFromString } from "node:v8";
import type { DaemonHealth, DaemonSetup, Endpoints } from "#os/daemon/server.ts";
import { addProcessMetrics, MetricRegistry, startServing } from "#os/daemon/server.ts";
import type { Kube } from "../client/client.ts";
import { Election, type Candidate } from "../client/election.ts";
import { CONTROLLER_NAME, SYSTEM_NAMESPACE } from "../client/resources.ts";
import { CONTROLLER_ADDRESS } from "#os/daemon/address.ts";
import { type Log, openLog } from "#os/daemon/log.ts";
import { troubleOf } from "#os/daemon/trouble.ts";
import { backoffMs, nextSignal, pause } from "#os/daemon/waiting.ts";
import { partsFor } from "./manifests.ts";
import { type ControllerPart, type ControllerSettings, Term } from "./term.ts";

/** Long lists are garbage as soon as they are read, but V8 would grow its heap for them and never shrink it. */
const SMALL_HEAP = ["--semi-space-growth-factor=1", "--heap-growing-percent=20"];

/** Runs until SIGTERM or SIGINT. */
export async function runController(
  kube: Kube,
  settings: ControllerSettings,
  options: DaemonSetup & { leaseMs: number },
): Promise<void> {
  for (const flag of SMALL_HEAP) setFlagsFromString(flag);
  const stop = new AbortController();
  const log = openLog(options.logLevel);
  void nextSignal().then((signal) => {
    log.info({ event: "stopping", signal }, "stopping");
    stop.abort();
  });
  const controller = new Controller(kube, log, settings, options.version);
  const lease = { name: CONTROLLER_NAME, namespace: settings.namespace ?? SYSTEM_NAMESPACE };
  const election = new Election(kube, lease, options.leaseMs);
  const { identity } = election;
  const stopServing = await startServing(options, CONTROLLER_ADDRESS, controller, log, { identity });
  await election.run(controller, stop.signal);
  stopServing();
  log.info({ event: "stopped" }, "stopped");
}

const LEASE_FAILURES_TOLERATED = 2;
const START_RETRY_MS = [500, 30_000] as const;

/** Runs the parts while it leads, and stands by while another does. */
class Controller implements Candidate, Endpoints {
  readonly #kube: Kube;
  readonly #log: Log;
  readonly #settings: ControllerSettings;
  readonly #registry = new MetricRegistry();
  readonly #leading = this.#registry.gauge("lightfoot_leader", "1 while it leads.");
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
