import { cutToLimits, isUnderway, type MachineReport, type ReportedModule } from "#model/machine.ts";
import type { Outcome } from "#model/outcome.ts";
import type { State } from "#model/plan.ts";
import { listed } from "#model/wording.ts";
import { nameOfStep } from "#machine/primitives/step-names.ts";

const MOST_PRESSING_FIRST: State[] = [
  "Failed",
  "Drifted",
  "Held",
  "Blocked",
  "AwaitingApproval",
  "Pending",
  "Ready",
];

export type ReportBody = Omit<MachineReport, "version" | "agentVersion" | "state" | "reason" | "message">;

/** Adds the overall state, and cuts the report to the limits of its format. */
export function reportOf(body: ReportBody): Omit<MachineReport, "version" | "agentVersion"> {
  const rank = ({ state, reason }: ReportedModule): number =>
    MOST_PRESSING_FIRST.indexOf(state) + (reason === "NeedsModule" ? 0.5 : 0);
  const modules = body.modules.toSorted((a, b) => rank(a) - rank(b));
  return cutToLimits({ ...body, modules, ...headlineOf(body, modules[0]) });
}

function headlineOf(
  { grant, trouble, offered, plan, unwell }: ReportBody,
  first: ReportedModule | undefined,
): Pick<MachineReport, "state" | "reason" | "message"> {
  if (trouble) return { state: "Blocked", reason: "AgentTrouble", message: trouble };
  if (isUnderway(grant))
    return { state: grant.phase, reason: "Granted", message: `moving to revision ${grant.revision}` };
  if (first && first.state !== "Ready" && first.state !== "Pending")
    return { state: first.state, reason: first.reason, message: `module ${first.name}: ${first.message}` };
  if (unwell) return { state: "Failed", reason: "Unhealthy", message: unwell };
  if (plan)
    return { state: "Pending", reason: "AwaitingGrant", message: `its plan is at level ${plan.level}` };
  if (offered === undefined)
    return { state: "Pending", reason: "NoRevision", message: "no pool has offered it a revision" };
  return { state: "Ready", reason: "AsDeclared", message: "as declared" };
}

/** A plan for a grant shows a failed module as pending, so the failure is put back from the local outcome. */
export function withFailures(modules: readonly ReportedModule[], local: Outcome): ReportedModule[] {
  const failed = new Map(
    local.modules.flatMap((status) => (status.state === "Failed" ? [[status.name, status] as const] : [])),
  );
  return modules.map((module) => (module.state === "Pending" && failed.get(module.name)) || module);
}

export function whatIsDown({ steps, unhealthy }: Outcome): string | undefined {
  const down = steps.filter((step) => step.down && !step.done && !step.skipped);
  return down.length > 0
    ? `${listed(down.map(nameOfStep))} should be running, and is not`
    : unhealthy?.[0]?.message;
}

export function whatWasStartedAgain({ steps }: Outcome): string | undefined {
  const started = steps.filter((step) => step.down && step.done);
  return started.length > 0
    ? `${listed(started.map(nameOfStep))} went down, and was started again`
    : undefined;
}
