import { Watcher } from "#machine/host/watch/watcher.ts";
import { Redactor } from "#model/redaction.ts";
import { redactedLog, type Log } from "#os/daemon/log.ts";
import type { DaemonHealth, Endpoints } from "#os/daemon/server.ts";
import { Loop, type Pace } from "./loop.ts";
import type { Metrics, PassResult } from "./metrics.ts";
import { PassReporter } from "./reporter.ts";
import { agentTroubleOf, waitsItsTurn, type ModuleSource } from "./source.ts";
import { withUnhealthy } from "#model/outcome.ts";

/** After a pass that could not finish, the wait doubles from the first of these to the second. */
const BACKOFF_MS = { waiting: [100, 5000], error: [1000, 60_000] } as const;

/** A timer may fire a moment early, and a clock may be wrong. Neither may make us spin. */
const SHORTEST_DUE_MS = 250;
const MAX_CAUSES_LOGGED = 5;

interface AgentSetup {
  /** What goes before a path to name it outside the managed root. */
  root: string;
  intervalMs: number;
  log: Log;
  metrics: Metrics;
  afterPass: () => void;
}

/** Runs a pass whenever a watched path changes, something is due, or the interval is over. */
export class Agent implements Endpoints {
  readonly loop = new Loop((causes) => this.#turn(causes));
  readonly #source: ModuleSource;
  readonly #setup: AgentSetup;
  readonly #reporter: PassReporter;
  readonly #watcher: Watcher;
  readonly #pollingCauses = new Set<string>();
  /** The last pass's redactor. A watched path, or the drift in it, may be named after a secret. */
  #redactor = new Redactor();
  #health: DaemonHealth = { status: "starting" };
  #lastError: { result: PassResult; message: string; count: number } | undefined;

  constructor(source: ModuleSource, setup: AgentSetup) {
    this.#source = source;
    this.#setup = { ...setup, log: redactedLog(setup.log, () => this.#redactor) };
    this.#reporter = new PassReporter(this.#setup.log, setup.metrics);
    this.#watcher = new Watcher(setup.root, {
      changed: (place) => {
        setup.metrics.events.inc();
        this.loop.wake(place);
      },
      polling: (folder, because) => this.#tellPolling(folder, because),
    });
    this.#watcher.follow(source.places());
  }

  health(): DaemonHealth {
    return this.#health;
  }

  metrics(): Promise<string> {
    return this.#setup.metrics.text(this.#watcher);
  }

  async stop(): Promise<void> {
    await this.loop.stop();
    this.#watcher.close();
  }

  async #turn(causes: string[]): Promise<Pace> {
    const { log, metrics, afterPass } = this.#setup;
    const began = performance.now();
    this.#watcher.arm();
    const turn = await this.#pass(causes).catch((error: unknown) => this.#backOff(error));
    const [result, ms] = [this.#lastError?.result ?? "done", performance.now() - began];
    metrics.countPass(result, ms);
    log.debug(
      { event: "pass", result, ms: Math.round(ms), causes: causes.slice(0, MAX_CAUSES_LOGGED) },
      "pass",
    );
    // A place that was not watched while the pass looked at it may have changed since.
    const hasNewPlaces = this.#watcher.follow(this.#source.places());
    afterPass();
    return hasNewPlaces ? { ...turn, waitMs: 0 } : turn;
  }

  async #pass(causes: string[]): Promise<Pace> {
    const { log, intervalMs } = this.#setup;
    const pass = await this.#source.pass(causes, this.#reporter);
    this.#redactor = pass.outcome.redactor;
    if (this.#health.status === "failing") log.info({ event: "recovered" }, "passes work again");
    this.#health = { status: "ok" };
    this.#lastError = undefined;
    const dueInMs = Math.max((pass.dueAt ?? Infinity) - Date.now(), SHORTEST_DUE_MS);
    return {
      isNews:
        this.#reporter.passed({ ...pass, outcome: withUnhealthy(pass.outcome) }) || pass.isNews === true,
      waitMs: Math.min(intervalMs, dueInMs),
    };
  }

  #backOff(error: unknown): Pace {
    const { log, intervalMs } = this.#setup;
    const { reason, message } = agentTroubleOf(error);
    const result = waitsItsTurn(reason) ? "waiting" : "error";
    if (result === "error") this.#health = { status: "failing", reason };
    if (message !== this.#lastError?.message)
      log[result === "error" ? "error" : "info"]({ event: result, reason }, message);
    const count = this.#lastError?.result === result ? this.#lastError.count + 1 : 0;
    this.#lastError = { result, message, count };
    const [firstMs, longestMs] = BACKOFF_MS[result];
    // Waiting for the lock is cheap, so it is not charged to the cause of the pass.
    return { isNews: result === "waiting", waitMs: Math.min(firstMs * 2 ** count, longestMs, intervalMs) };
  }

  /** Warns once for each cause, since one limit may affect a thousand folders, and they are retried often. */
  #tellPolling(folder: string, because: string): void {
    const level = this.#pollingCauses.has(because) ? "debug" : "warn";
    this.#pollingCauses.add(because);
    this.#setup.log[level]({ event: "polling", folder }, `polling ${folder}, since ${because}`);
  }
}
