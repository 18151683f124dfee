import { Histogram } from "prom-client";
import { addProcessMetrics, MetricRegistry } from "#os/daemon/server.ts";
import type { Watcher } from "#machine/host/watch/watcher.ts";
import { groupBy } from "#model/group-by.ts";
import { STATES } from "#model/plan.ts";
import type { AgentPass } from "./source.ts";

const RESULTS = ["done", "waiting", "error"] as const;
const PASS_BUCKETS = [0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 300];

export type PassResult = (typeof RESULTS)[number];

/** What `/metrics` serves. docs/monitoring.md lists them. */
export class Metrics extends MetricRegistry {
  readonly drift = this.counter("lightfoot_drift_total", "Resources that were seen to drift.", "module");
  readonly changes = this.counter(
    "lightfoot_changes_total",
    "Changes that the agent made.",
    "module",
    "cause",
  );
  readonly disruptions = this.counter(
    "lightfoot_disruptions_total",
    "Disruptions that the agent made.",
    "action",
  );
  readonly minted = this.counter(
    "lightfoot_minted_total",
    "Secrets and certificates made or renewed.",
    "name",
  );
  readonly events = this.counter("lightfoot_file_events_total", "Changes heard of, to watched paths.");
  readonly #passes = this.counter("lightfoot_passes_total", "Passes, by how they ended.", "result");
  readonly #lastPass = this.gauge("lightfoot_last_pass_timestamp_seconds", "When a pass was last done.");
  readonly #states = this.gauge(
    "lightfoot_module_state",
    "1 for the state that it is in.",
    "module",
    "state",
  );
  readonly #drifted = this.gauge("lightfoot_drifted_resources", "Resources that are drifted now.", "module");
  readonly #warnings = this.gauge("lightfoot_warnings", "The warnings of the last pass.");
  readonly #expiry = this.gauge("lightfoot_certificate_expiry_timestamp_seconds", "When it expires.", "name");
  readonly #renewal = this.gauge(
    "lightfoot_certificate_renewal_timestamp_seconds",
    "When it is due.",
    "name",
  );
  readonly #rotating = this.gauge("lightfoot_certificate_rotating", "1 during its rotation.", "name");
  readonly #folders = this.gauge("lightfoot_watched_folders", "Folders, by how they are watched.", "mode");
  readonly #duration = new Histogram({
    name: "lightfoot_pass_duration_seconds",
    help: "How long passes took.",
    buckets: PASS_BUCKETS,
    registers: [this],
  });

  constructor(version: string) {
    super();
    addProcessMetrics(this, version);
    for (const result of RESULTS) this.#passes.inc({ result }, 0);
  }

  countPass(result: PassResult, durationMs: number): void {
    this.#passes.inc({ result });
    if (result !== "done") return;
    this.#duration.observe(durationMs / 1000);
    this.#lastPass.setToCurrentTime();
  }

  /** Replaces what the last pass found, so that nothing released lingers. */
  show({ outcome, generated }: AgentPass): void {
    for (const gauge of [this.#states, this.#drifted, this.#expiry, this.#renewal, this.#rotating])
      gauge.reset();
    const drifted = groupBy(
      outcome.steps.filter(({ verdict, done }) => verdict === "drift" && !done),
      ({ module }) => module,
    );
    for (const { name: module, state: now } of outcome.modules) {
      for (const state of STATES) this.#states.set({ module, state }, Number(state === now));
      this.#drifted.set({ module }, new Set(drifted.get(module)?.map(({ resource }) => resource)).size);
      this.drift.inc({ module }, 0);
    }
    for (const { name, expiresAt, renewsAt, rotation, inUse } of generated.filter(
      (each) => each.type === "certificate",
    )) {
      this.#expiry.set({ name }, Date.parse(inUse?.expiresAt ?? expiresAt) / 1000);
      this.#renewal.set({ name }, Date.parse(renewsAt) / 1000);
      this.#rotating.set({ name }, Number(rotation !== undefined));
    }
    this.#warnings.set(outcome.warnings.length);
  }

  text(watcher: Watcher): Promise<string> {
    for (const mode of ["events", "polling"] as const) this.#folders.set({ mode }, watcher.count(mode));
    return this.metrics();
  }
}
