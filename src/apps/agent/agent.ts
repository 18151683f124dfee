import { redactedLog, type Log } from "../../os/daemon/log.ts";
import type { Endpoints, DaemonHealth } from "../../os/daemon/server.ts";
import { Watcher } from "../../machine/host/watch/watcher.ts";
import { Redactor } from "../../model/redaction.ts";
import { Loop, type Turn } from "./loop.ts";
import type { Metrics, PassResult } from "./metrics.ts";
import { Reporter } from "./reporter.ts";
import type { ModuleSource } from "./source.ts";
import { agentTroubleOf, waitsItsTurn } from "./trouble.ts";

/** After a pass that was not done, the wait doubles from the first of these to the second. */
const BACKOFF_MS = { waiting: [100, 5000], error: [1000, 60_000] } as const;

/** A timer may fire a moment early, and a clock may be wrong. Neither may make us spin. */
const SHORTEST_DUE_MS = 250;
const MAX_CAUSES_LOGGED = 5;

export interface Setting {
  /** What goes before a path to name it outside the managed root. */
  root: string;
  intervalMs: number;
  log: Log;
  metrics: Metrics;
  afterPass: () => void;
}

/** Gives a source a pass whenever one of its places changes, its time comes, or the interval is over. */
export class Agent implements Endpoints {
  readonly loop = new Loop((causes) => this.#turn(causes));
  readonly #source: ModuleSource;
  readonly #setting: Setting;
  readonly #reporter: Reporter;
  readonly #watcher: Watcher;
  readonly #pollingCauses = new Set<string>();
  /** That of the last pass. The places that are watched, and the drift in them, may be named after a secret. */
  #redactor = new Redactor();
  #health: DaemonHealth = { status: "starting" };
  #setback: { result: PassResult; message: string; count: number } | undefined;

  constructor(source: ModuleSource, setting: Setting) {
    this.#source = source;
    this.#setting = { ...setting, log: redactedLog(setting.log, () => this.#redactor) };
    this.#reporter = new Reporter(this.#setting.log, setting.metrics);
    this.#watcher = new Watcher(setting.root, {
      changed: (place) => {
        setting.metrics.events.inc();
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
    return this.#setting.metrics.text(this.#watcher);
  }

  async stop(): Promise<void> {
    await this.loop.stop();
    this.#watcher.close();
  }

  async #turn(causes: string[]): Promise<Turn> {
    const { log, metrics, afterPass } = this.#setting;
    const began = performance.now();
    this.#watcher.arm();
    const turn = await this.#pass(causes).catch((error: unknown) => this.#setBack(error));
    const [result, ms] = [this.#setback?.result ?? "done", performance.now() - began];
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

  async #pass(causes: string[]): Promise<Turn> {
    const { log, intervalMs } = this.#setting;
    const pass = await this.#source.pass(causes, this.#reporter);
    this.#redactor = pass.outcome.redactor;
    if (this.#health.status === "failing") log.info({ event: "recovered" }, "passes work again");
    this.#health = { status: "ok" };
    this.#setback = undefined;
    const dueInMs = Math.max((pass.dueAt ?? Infinity) - Date.now(), SHORTEST_DUE_MS);
    return {
      isNews: this.#reporter.passed(pass) || pass.isNews === true,
      waitMs: Math.min(intervalMs, dueInMs),
    };
  }

  #setBack(error: unknown): Turn {
    const { log, intervalMs } = this.#setting;
    const { reason, message } = agentTroubleOf(error);
    const result = waitsItsTurn(reason) ? "waiting" : "error";
    if (result === "error") this.#health = { status: "failing", reason };
    if (message !== this.#setback?.message)
      log[result === "error" ? "error" : "info"]({ event: result, reason }, message);
    const count = this.#setback?.result === result ? this.#setback.count + 1 : 0;
    this.#setback = { result, message, count };
    const [firstMs, longestMs] = BACKOFF_MS[result];
    // To wait for the lock costs next to nothing, so it is not held against what woke us.
    return { isNews: result === "waiting", waitMs: Math.min(firstMs * 2 ** count, longestMs, intervalMs) };
  }

  /** Once for each cause: a limit may concern a thousand folders, and a busy one is tried again and again. */
  #tellPolling(folder: string, because: string): void {
    const level = this.#pollingCauses.has(because) ? "debug" : "warn";
    this.#pollingCauses.add(because);
    this.#setting.log[level]({ event: "polling", folder }, `polling ${folder}, since ${because}`);
  }
}
