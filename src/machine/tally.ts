import type { Diagnostic } from "#model/diagnostic.ts";
import { keyOfDisruption, levelOf } from "#model/disruption.ts";
import { distinctBy } from "#model/distinct.ts";
import { modulesOfGroup } from "#model/intent.ts";
import type { Outcome } from "#model/outcome.ts";
import type { ModuleStatus, Plan } from "#model/plan.ts";
import { Redactor } from "#model/redaction.ts";
import { disruptionsMade, leftovers, modulesUndone, statusesAfter, stepsTaken } from "./plan/progress.ts";
import type { Finished } from "./intents.ts";
import { redactedPlan } from "./redaction.ts";
import type { Rendered } from "./render.ts";

const REBOOTING = {
  state: "Pending",
  reason: "Rebooting",
  message: "it is finished after the reboot",
} as const;

/** Combines the results of one command's intents. It may finish an old one and then need several of its own. */
export class Tally {
  /** Covers the secrets of every round, since a later round may mention a value that an earlier one replaced. */
  redactor = new Redactor();
  readonly #steps: Outcome["steps"] = [];
  readonly #disruptions: Outcome["disruptions"] = [];
  readonly #minted: Outcome["minted"] = [];
  readonly #leftovers: NonNullable<Outcome["leftovers"]> = [];
  readonly #undone: string[] = [];
  readonly #warnings: Diagnostic[] = [];
  readonly #statuses = new Map<string, ModuleStatus>();

  /** The modules that this command has seen fail. */
  failed(): string[] {
    return [...this.#statuses.values()]
      .filter(({ state }) => state === "Failed" || state === "Blocked")
      .map(({ name }) => name);
  }

  addMinted(due: Rendered["due"]): void {
    this.#minted.push(
      ...due.map(({ module, name, because, isNew }) => ({ module, name, because, isNew, done: true })),
    );
  }

  addWarnings(warnings: readonly Diagnostic[]): void {
    for (const warning of warnings)
      if (!this.#warnings.some(({ message }) => message === warning.message)) this.#warnings.push(warning);
  }

  /** `plan` is the one that the intent was made from, if this command made it. Only that knows the clients. */
  add({ intent, events, ledger, warnings }: Finished, plan?: Plan): void {
    const clients = new Map(plan?.disruptions.map((each) => [keyOfDisruption(each), each.clients]));
    for (const step of stepsTaken(intent, events)) this.#steps.push({ ...step, done: true });
    this.#leftovers.push(...leftovers(intent, events));
    this.#undone.push(...modulesUndone(intent, events));
    for (const disruption of disruptionsMade(intent, events))
      this.#disruptions.push({
        ...disruption,
        clients: clients.get(keyOfDisruption(disruption)),
        done: true,
      });
    for (const status of statusesAfter(intent, events)) {
      const isOpen = ledger === undefined && !isClosed(status.name, { intent, events });
      this.#statuses.set(status.name, isOpen ? { ...status, ...REBOOTING } : status);
    }
    this.addWarnings(warnings);
  }

  /**
   * `last` is the latest plan, and `wasCarriedOut` says whether its work has been added. `failed` are the modules that
   * stay Failed, although a plan with no override left would call them Held or Drifted.
   */
  outcome(last?: Plan, { wasCarriedOut = false, failed = [] as readonly string[] } = {}): Outcome {
    const worked = new Set(wasCarriedOut ? last?.work.stages.flat().flatMap(modulesOfGroup) : []);
    const modules = this.#statusesBeside(last?.modules ?? [], worked, failed);
    const left = (last?.disruptions ?? []).filter((each) => each.modules.some((name) => !worked.has(name)));
    const disturbedSince = (last?.disruptions ?? []).filter((each) =>
      each.modules.some((name) => worked.has(name)),
    );
    const made = distinctBy(this.#disruptions, keyOfDisruption);
    const madeKeys = new Set(made.map(keyOfDisruption));
    // For a failed module, what really happened to a target replaces what the next plan says of it.
    const isReported = (each: (typeof left)[number]): boolean =>
      madeKeys.has(keyOfDisruption(each)) ||
      (each.modules.every((name) => failed.includes(name)) &&
        made.some(({ target }) => target === each.target));
    const disruptions = [...made, ...left.filter((each) => !isReported(each))];
    this.addWarnings(last?.warnings ?? []);
    const waits = modules.some(({ state }) => state !== "Ready");
    const outcome = {
      modules,
      steps: [...this.#steps, ...(last?.steps ?? []).filter(({ module }) => !worked.has(module))],
      disruptions,
      minted: this.#minted,
      leftOut: last?.leftOut,
      leftovers: this.redactor.report(distinctBy(this.#leftovers, ({ message }) => message)),
      undone: this.#undone,
      // The plan looked before its own work was done.
      unhealthy: last?.unhealthy.filter(
        ({ target }) => !disturbedSince.some((each) => each.target === target),
      ),
      level: levelOf(disruptions),
      approval: waits && left.length > 0 ? last?.approval : undefined,
      warnings: this.#warnings,
      redactor: this.redactor,
    };
    return redactedPlan(outcome, this.redactor);
  }

  /** Each module's status from the latest plan, unless its status from an intent takes precedence. */
  #statusesBeside(
    planned: readonly ModuleStatus[],
    worked: ReadonlySet<string>,
    failed: readonly string[],
  ): ModuleStatus[] {
    const modules = new Map(this.#statuses);
    for (const status of planned) {
      const earlier = modules.get(status.name);
      const stands =
        worked.has(status.name) ||
        // A failed write of an earlier command is tried again, and that try may wait for an approval.
        (failed.includes(status.name) && status.state !== "AwaitingApproval") ||
        // A release that failed leaves its module declared, and as it was.
        (earlier?.state === "Failed" && status.state === "Ready");
      modules.delete(status.name);
      modules.set(status.name, stands && earlier ? earlier : status);
    }
    return [...modules.values()];
  }
}

function isClosed(module: string, { intent, events }: Pick<Finished, "intent" | "events">): boolean {
  const group = intent.stages.flat().find(({ modules }) => modules.some(({ name }) => name === module));
  return events.some((event) => event.event === "closed" && event.group === group?.modules[0]?.name);
}
