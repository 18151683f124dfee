import type { Log, LogLevel } from "#os/daemon/log.ts";
import { groupBy } from "#model/group-by.ts";
import type { Outcome } from "#model/outcome.ts";
import type { ModuleStatus } from "#model/plan.ts";
import { altersMachine, type Step } from "#model/step.ts";
import { listed } from "#model/wording.ts";
import { nameOfTarget } from "#machine/primitives/step-names.ts";
import type { Metrics } from "./metrics.ts";
import type { AgentPass, PassListener } from "./source.ts";
import { nameIn } from "#model/address.ts";

/** A line stays short however many files a pass wrote. */
const MAX_RESOURCES = 20;

const VERBS = { revert: "reverted", force: "forced", take: "took", declared: "updated" };

/** Logs and counts what differs from the last pass. It names resources, and never shows what they hold. */
export class PassReporter implements PassListener {
  readonly #log: Log;
  readonly #metrics: Metrics;
  #statuses = new Map<string, ModuleStatus>();
  #drifted = new Set<string>();
  #warnings = new Set<string>();
  #hasNews = false;

  constructor(log: Log, metrics: Metrics) {
    this.#log = log;
    this.#metrics = metrics;
  }

  progress(activity: string): void {
    this.#log.debug({ event: "progress" }, activity);
  }

  notice(message: string): void {
    this.#log.info({ event: "notice" }, message);
  }

  drifted(steps: readonly Step[]): void {
    const fresh = steps.filter((step) => step.verdict === "drift" && !this.#drifted.has(keyOf(step)));
    for (const [module, own] of groupBy(fresh, (step) => step.module)) {
      for (const step of own) this.#drifted.add(keyOf(step));
      const resources = resourcesOf(own);
      this.#metrics.drift.inc({ module }, resources.count);
      this.#tell("warn", { event: "drift", module, ...resources }, `someone else changed ${subjectsOf(own)}`);
    }
  }

  /** True if there was anything to tell. */
  passed(pass: AgentPass): boolean {
    const { outcome } = pass;
    this.#metrics.show(pass);
    this.drifted(outcome.steps);
    this.#drifted = new Set(
      outcome.steps.filter(({ verdict, done }) => verdict === "drift" && !done).map(keyOf),
    );
    this.#tellWork(outcome);
    this.#tellStatuses(outcome);
    this.#tellWarnings(outcome);
    const hasNews = this.#hasNews;
    this.#hasNews = false;
    return hasNews;
  }

  #tellWork({ minted, steps, disruptions }: Outcome): void {
    for (const { module, name, because } of minted.filter(({ done }) => done)) {
      this.#metrics.minted.inc({ name });
      this.#tell("info", { event: "minted", module, name }, `${name}: ${because}`);
    }
    const made = steps.filter((step) => step.done && !step.skipped && altersMachine(step));
    for (const [module, own] of groupBy(made, (step) => step.module)) {
      for (const [cause, same] of groupBy(
        own,
        ({ override }): keyof typeof VERBS => override ?? "declared",
      )) {
        const resources = resourcesOf(same);
        const verb = same.every(({ down }) => down) ? "started" : VERBS[cause];
        this.#metrics.changes.inc({ module, cause }, resources.count);
        this.#tell("info", { event: "changed", module, cause, ...resources }, `${verb} ${subjectsOf(same)}`);
      }
    }
    for (const { target, action, collateral, modules } of disruptions.filter(
      (each) => each.done && !each.skipped,
    )) {
      this.#metrics.disruptions.inc({ action });
      const fields = { event: "disrupted", modules, target, action, collateral };
      this.#tell("info", fields, `${action} of ${nameOfTarget({ target })}`);
    }
  }

  #tellStatuses({ modules, redactor }: Outcome): void {
    const known = this.#statuses;
    this.#statuses = new Map(modules.map((status) => [status.name, status]));
    for (const { name: module, state, reason, message } of modules) {
      const was = known.get(module);
      if (was?.state === state && was.reason === reason && was.message === message) continue;
      const level = state === "Failed" ? "error" : state === "Ready" || state === "Pending" ? "info" : "warn";
      const text = `${module} is ${state}: ${redactor.quote(message)}`;
      this.#tell(level, { event: "state", module, state, reason, was: was?.state }, text);
    }
    for (const module of known.keys())
      if (!this.#statuses.has(module))
        this.#tell("info", { event: "released", module }, `${module} is no longer kept`);
  }

  /** Without their hints, which may quote a file. */
  #tellWarnings({ warnings, redactor }: Outcome): void {
    const known = this.#warnings;
    this.#warnings = new Set(warnings.map(({ message }) => message));
    for (const message of this.#warnings)
      if (!known.has(message)) this.#tell("warn", { event: "warning" }, redactor.quote(message));
  }

  #tell(level: LogLevel, fields: object, message: string): void {
    this.#hasNews = true;
    this.#log[level](fields, message);
  }
}

function keyOf({ module, resource }: Step): string {
  return `${module} ${resource}`;
}

function resourcesOf(steps: readonly Step[]): { resources: string[]; count: number } {
  const all = [...new Set(steps.map(({ resource }) => resource))];
  return { resources: all.slice(0, MAX_RESOURCES), count: all.length };
}

function subjectsOf(steps: readonly Step[]): string {
  return listed(steps.map(({ resource }) => nameIn(resource)));
}
