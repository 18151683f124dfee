import { hasType } from "#model/address.ts";
import { isUndeclared, verbOf, type Disruption } from "#model/disruption.ts";
import { groupBy } from "#model/group-by.ts";
import type { ModuleFailure } from "#model/ledger.ts";
import type { ModuleStatus } from "#model/plan.ts";
import type { Reason } from "#model/reason.ts";
import { altersMachine, needsOverride, type Step } from "#model/step.ts";
import { capitalised, counted, listed } from "#model/wording.ts";
import type { PlanDraft } from "../primitives/draft.ts";
import type { PlanInput } from "../primitives/input.ts";
import { CONTESTED_MINUTES, CONTESTED_REVERTS } from "../primitives/ownership.ts";
import { nameOfStep, nameOfTarget } from "../primitives/step-names.ts";
import { levelToApprove } from "./approval.ts";
import { undeclaredLines } from "./discovery/wording.ts";
import type { Needs } from "./stages.ts";

export function readyStatus(name: string): ModuleStatus {
  return { name, state: "Ready", reason: "AsDeclared", message: "as declared" };
}

export function pendingStatus(name: string, reason: Reason, message: string): ModuleStatus {
  return { name, state: "Pending", reason, message };
}

/** The status of a module that can go ahead. */
export function goingStatus(
  name: string,
  steps: readonly Step[],
  disruptions: readonly Disruption[],
  { isReleasing }: { isReleasing: boolean },
): ModuleStatus {
  const changes = steps.filter(altersMachine);
  const down = changes.filter((step) => step.down);
  if (isReleasing) return pendingStatus(name, "Releasing", "no longer declared");
  if (down.length > 0)
    return pendingStatus(name, "NotRunning", `${listed(down.map(nameOfStep))} should be running, and is not`);
  const { size } = new Set(changes.map(({ resource }) => resource));
  if (size > 0) return pendingStatus(name, "Changes", `${counted(size, "change")} to make`);
  return disruptions.length > 0
    ? pendingStatus(name, "RestartOwed", `${sentenceOf(disruptions)} to load what was written`)
    : readyStatus(name);
}

export function awaitingApproval(name: string, disruptions: readonly Disruption[]): ModuleStatus {
  const level = levelToApprove(disruptions);
  if (level === "none") throw new Error("a module that disturbs nothing awaits an approval");
  const others = disruptions.filter(({ collateral, action }) => collateral && action !== "reload");
  const too = others.length > 0 ? `, which also stops ${listed(others.map(nameOfTarget))}` : "";
  const risks = disruptions.flatMap((each) => (each.risk ? `; ${nameOfTarget(each)} ${each.risk}` : []));
  const why = disruptions.some(({ omitted }) => omitted) ? "is left out, and its release " : "";
  const guesses = disruptions.filter(isUndeclared);
  return {
    name,
    state: "AwaitingApproval",
    reason: guesses.length > 0 ? "UndeclaredReader" : capitalised(level),
    message: [`${why}${sentenceOf(disruptions)}${too}${risks.join("")}`, ...undeclaredLines(guesses)].join(
      "\n",
    ),
  };
}

export function withEarlierFailure(status: ModuleStatus, failure: ModuleFailure | undefined): ModuleStatus {
  if (failure?.state !== "Failed" || (status.state !== "Pending" && status.state !== "AwaitingApproval"))
    return status;
  const message = `${status.message}; it failed before with the same inputs: ${failure.message}`;
  return { ...status, message, failedBefore: true };
}

function sentenceOf(disruptions: readonly Disruption[]): string {
  const own = disruptions.filter(({ collateral }) => !collateral);
  const host = disruptions.find(({ follows }) => follows && hasType(follows, "container"))?.follows;
  if (own.length > 0) return `must ${listed(own.map((each) => `${verbOf(each)} ${nameOfTarget(each)}`))}`;
  return host ? `must start ${nameOfTarget({ target: host })}` : "must make a change";
}

export const UNWELL: Reason[] = ["HealthFailed", "NotRunning", "RestoreFailed"];

/** The modules that cannot go ahead, and why. A waiting module also blocks those that need it. */
export class Waiting {
  readonly statuses = new Map<string, ModuleStatus>();
  /** By module: a failure with the inputs that it has now, whether or not it is to be tried again. */
  readonly failures = new Map<string, ModuleFailure>();
  readonly #names: readonly string[];
  readonly #needs: Needs;
  readonly #partners = new Map<string, Set<string>>();

  /** `owing` are the modules that owe a consumer its restart. */
  constructor(
    draft: PlanDraft,
    names: readonly string[],
    needs: Needs,
    owing: ReadonlySet<string>,
    retry: readonly string[],
  ) {
    this.#names = names;
    this.#needs = needs;
    const steps = groupBy(draft.steps, ({ module }) => module);
    for (const name of names) {
      const own = steps.get(name) ?? [];
      this.#partners.set(name, new Set(own.flatMap((step) => step.with ?? [])));
      const obstacle = ownStatus(draft, name, own);
      const failure = obstacle ? undefined : standingFailure(draft.input, name, own, owing.has(name));
      if (failure) this.failures.set(name, failure);
      const status = obstacle ?? (retry.includes(name) ? undefined : failure) ?? missingNeed(name, needs);
      if (status) this.statuses.set(name, { name, ...status });
    }
    this.#spread();
  }

  going(): Set<string> {
    return new Set(this.#names.filter((name) => !this.statuses.has(name)));
  }

  /** Returns whether any of them was not waiting yet. */
  add(statuses: readonly ModuleStatus[]): boolean {
    const fresh = statuses.filter(({ name }) => !this.statuses.has(name));
    for (const status of fresh) this.statuses.set(status.name, status);
    this.#spread();
    return fresh.length > 0;
  }

  #spread(): void {
    for (let size = 0; size < this.statuses.size;) {
      size = this.statuses.size;
      for (const name of this.going()) {
        const message = this.#heldUp(name);
        if (message) this.statuses.set(name, { name, state: "Blocked", reason: "NeedsModule", message });
      }
    }
  }

  #heldUp(name: string): string | undefined {
    for (const [other, what] of this.#needs.get(name) ?? []) {
      const state = this.statuses.get(other)?.state;
      if (state === undefined) continue;
      return what
        ? `needs ${what}, which module ${other} holds (${other} is ${state})`
        : `needs module ${other}, which is ${state}`;
    }
    const partner = [...(this.#partners.get(name) ?? [])].find((other) => this.statuses.has(other));
    return (
      partner &&
      `must be applied together with module ${partner}, which is ${this.statuses.get(partner)?.state}`
    );
  }
}

type Status = Omit<ModuleStatus, "name">;

function ownStatus(
  { input, obstacles }: PlanDraft,
  name: string,
  steps: readonly Step[],
): Status | undefined {
  const obstacle = obstacles.get(name);
  if (obstacle) return { state: "Blocked", ...obstacle };
  const undecided = groupBy(steps.filter(needsOverride), (step) =>
    step.contested ? "contested" : step.verdict,
  );
  const names = (kind: "contested" | "drift" | "found"): string =>
    listed((undecided.get(kind) ?? []).map(nameOfStep));
  if (undecided.has("contested")) {
    const message = `${names("contested")} is contested: something changed it back ${CONTESTED_REVERTS} times in ${CONTESTED_MINUTES} minutes, so it is no longer reverted`;
    return { state: "Drifted", reason: "Contested", message };
  }
  if (undecided.has("drift"))
    return { state: "Drifted", reason: "Drift", message: `someone else changed ${names("drift")}` };
  if (undecided.has("found"))
    return {
      state: "Held",
      reason: "Found",
      message: `found ${names("found")} already there, and different`,
    };

  const looping = steps.filter(
    ({ operation }) =>
      operation?.type === "run" && operation.running && input.decisions.leaveDown?.includes(operation.target),
  );
  if (looping.length > 0) {
    const message = `${listed(looping.map(nameOfStep))} keeps going down, so it is no longer started; lightfoot apply, run on that machine, starts it`;
    return { state: "Failed", reason: "CrashLoop", message };
  }
  return undefined;
}

function standingFailure(
  input: PlanInput,
  name: string,
  steps: readonly Step[],
  owes: boolean,
): ModuleFailure | undefined {
  const { failure, groundwork, leftDown } = input.ledger.modules.get(name) ?? {};
  if (failure === undefined) return undefined;
  // A package is not undone when its service fails, so the failure stands although no step is left.
  const isUnwell = groundwork !== undefined && UNWELL.includes(failure.reason);
  // Nor is there a step for a container that a failed undo left to die, and that Docker keeps starting again.
  const mayBeDying = leftDown?.some((target) => hasType(target, "container")) === true;
  const stands =
    failure.inputs === (input.inputs.get(name) ?? "") &&
    (owes || isUnwell || mayBeDying || steps.some(altersMachine));
  return stands ? { state: failure.state, reason: failure.reason, message: failure.message } : undefined;
}

function missingNeed(name: string, needs: Needs): Status | undefined {
  const missing = [...(needs.get(name)?.keys() ?? [])].find((other) => !needs.has(other));
  if (missing === undefined) return undefined;
  return {
    state: "Blocked",
    reason: "MissingModule",
    message: `needs module ${missing}, which is not declared`,
  };
}
