import type { Disruption } from "../model/disruption.ts";
import type { ModuleStatus } from "../model/plan.ts";
import { altersMachine, type Step } from "../model/step.ts";
import { counted, listed } from "../model/wording.ts";
import { levelToApprove } from "./approval.ts";
import { nameOfStep, nameOfTarget } from "./step-names.ts";

export function readyStatus(name: string): ModuleStatus {
  return { name, state: "Ready", reason: "AsDeclared", message: "as declared" };
}

/** A module that nothing holds up, before it is applied. */
export function goingStatus(
  name: string,
  steps: readonly Step[],
  disruptions: readonly Disruption[],
  releasing: boolean,
): ModuleStatus {
  const pending = (reason: string, message: string): ModuleStatus => ({
    name,
    state: "Pending",
    reason,
    message,
  });
  const changes = steps.filter(altersMachine);
  const down = changes.filter((step) => step.down);
  if (releasing) return pending("Releasing", "no longer declared");
  if (down.length > 0)
    return pending("NotRunning", `${listed(down.map(nameOfStep))} should be running, and is not`);
  if (changes.length > 0)
    return pending(
      "Changes",
      `${counted(new Set(changes.map(({ resource }) => resource)).size, "change")} to make`,
    );
  return disruptions.length > 0
    ? pending("RestartOwed", `${sentenceOf(disruptions)} to load what was written`)
    : readyStatus(name);
}

export function awaitingApproval(name: string, disruptions: readonly Disruption[]): ModuleStatus {
  const level = levelToApprove(disruptions);
  const others = disruptions.filter(({ collateral, action }) => collateral && action !== "reload");
  const too = others.length > 0 ? `, which also stops ${listed(others.map(nameOfTarget))}` : "";
  const reason = `${level.charAt(0).toUpperCase()}${level.slice(1)}`;
  return { name, state: "AwaitingApproval", reason, message: `${sentenceOf(disruptions)}${too}` };
}

function sentenceOf(disruptions: readonly Disruption[]): string {
  const own = disruptions.filter(({ collateral }) => !collateral);
  return own.length === 0
    ? "must start a unit"
    : `must ${listed(own.map((each) => `${each.action} ${nameOfTarget(each)}`))}`;
}
