import { hasType } from "../../model/address.ts";
import type { Disruption } from "../../model/disruption.ts";
import type { ModuleFailure } from "../../model/ledger.ts";
import type { ModuleStatus } from "../../model/plan.ts";
import type { Reason } from "../../model/reason.ts";
import { altersMachine, type Step } from "../../model/step.ts";
import { capitalised, counted, listed } from "../../model/wording.ts";
import { nameOfStep, nameOfTarget } from "../primitives/step-names.ts";
import { levelToApprove } from "./approval.ts";

export function readyStatus(name: string): ModuleStatus {
  return { name, state: "Ready", reason: "AsDeclared", message: "as declared" };
}

export function pendingStatus(name: string, reason: Reason, message: string): ModuleStatus {
  return { name, state: "Pending", reason, message };
}

/** A module that nothing holds up, before it is applied. */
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
  const why = disruptions.some(({ omitted }) => omitted) ? "is left out, and its release " : "";
  return {
    name,
    state: "AwaitingApproval",
    reason: capitalised(level),
    message: `${why}${sentenceOf(disruptions)}${too}`,
  };
}

/** Adds a note if the plan repeats a change that has failed. */
export function withEarlierFailure(status: ModuleStatus, failure: ModuleFailure | undefined): ModuleStatus {
  if (failure?.state !== "Failed" || (status.state !== "Pending" && status.state !== "AwaitingApproval"))
    return status;
  const message = `${status.message}; it failed before with the same inputs: ${failure.message}`;
  return { ...status, message, failedBefore: true };
}

function sentenceOf(disruptions: readonly Disruption[]): string {
  const own = disruptions.filter(({ collateral }) => !collateral);
  const host = disruptions.find(({ follows }) => follows && hasType(follows, "container"))?.follows;
  return own.length === 0
    ? `must start ${host ? nameOfTarget({ target: host }) : "a unit"}`
    : `must ${listed(own.map((each) => `${each.action} ${nameOfTarget(each)}`))}`;
}
