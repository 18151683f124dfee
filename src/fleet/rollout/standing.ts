// Where one machine stands: what it is doing, or why it is not.
import { nameIn } from "#model/address.ts";
import { isUndeclared } from "#model/disruption.ts";
import { isUnderway, type MachineReport, type ReportedPlan } from "#model/machine.ts";
import type { Rollout, Slot } from "#model/pool.ts";
import { listed } from "#model/wording.ts";
import type { Gate } from "./admit.ts";
import { soakDeadline } from "./canary.ts";
import {
  ANSWER_MS,
  failureOf,
  hasFailedToRevert,
  isAlive,
  isUpdated,
  waitingModule,
  willDrain,
  type Member,
  type PoolFacts,
} from "./facts.ts";
import { outageOf, unreadinessOf, type MachineCause, type Unreadiness } from "./readiness.ts";
import { deadlineOf } from "./slots.ts";

/** Most pressing first. */
export const MOVING_REASONS = [
  "Applying",
  "Rebooting",
  "Draining",
  "Returning",
  "Soaking",
  "Planning",
] as const;
export const STALLED_REASONS = [
  "RenderFailed",
  "Halted",
  "Paused",
  "DrainBlocked",
  "BudgetExhausted",
  "AwaitingApproval",
  "Held",
  "Drifted",
  "Blocked",
  "AwaitingFacts",
  "AgentUnreachable",
] as const;
export const DEGRADED_REASONS = ["RenderFailed", "ApplyFailed", "Drifted", "Unhealthy"] as const;

type Stall = MachineCause<(typeof STALLED_REASONS)[number]>;

export interface Standing {
  name: string;
  isUpdated: boolean;
  holdsSlot: boolean;
  /** After `until`, it no longer counts as moving. */
  moving?: MachineCause<(typeof MOVING_REASONS)[number]> & { until: number };
  /** A machine that is neither updated, moving nor stalled is waiting for its turn. */
  stalled?: Stall;
  unready?: Unreadiness;
  degraded?: MachineCause<(typeof DEGRADED_REASONS)[number]>;
}

type Progress = Pick<Standing, "moving" | "stalled">;

export function standingOf(
  member: Member,
  slot: Slot | undefined,
  gate: Gate | undefined,
  rollout: Rollout,
  facts: PoolFacts,
): Standing {
  return {
    name: member.name,
    isUpdated: isUpdated(member),
    holdsSlot: slot !== undefined,
    ...(slot ? progressInSlot(member, slot, facts) : progressOutside(member, gate, rollout, facts)),
    unready: unreadinessOf(member, slot, facts),
    degraded: degradationOf(member, rollout),
  };
}

const stalled = (reason: Stall["reason"], message: string): Progress => ({ stalled: { reason, message } });

function progressInSlot(member: Member, slot: Slot, facts: PoolFacts): Progress {
  const until = deadlineOf(slot, member, facts);
  const { report, podsLeft = [] } = member;
  const isLive = isAlive(member, facts.now);
  if (facts.now < until) {
    if (slot.phase === "Draining")
      return { moving: { reason: "Draining", message: "the Node is being drained", until } };
    if (slot.phase !== "Granted")
      return { moving: { reason: "Returning", message: "the Node is coming back", until } };
    const isRebooting = slot.reboots && (!isLive || report?.grant?.phase === "Rebooting");
    if (isRebooting) return { moving: { reason: "Rebooting", message: "rebooting", until } };
    const doing = slot.revision === member.revertTo ? "going back after a failed soak" : "applying";
    return { moving: { reason: "Applying", message: `${doing} (level ${slot.level})`, until } };
  }
  if (slot.phase === "Draining")
    return stalled("DrainBlocked", `the Node still has ${listed(podsLeft) || "pods"}`);
  if (slot.phase !== "Granted") return stalled("Blocked", "the Node has not come back since the update");
  if (isLive && report?.trouble) return stalled("Blocked", report.trouble);
  if (isLive) return stalled("AgentUnreachable", "the agent has not taken up the grant");
  return stalled(
    "AgentUnreachable",
    slot.reboots ? "not back from the reboot" : "the agent stopped answering amid an update",
  );
}

function progressOutside(
  member: Member,
  gate: Gate | undefined,
  rollout: Rollout,
  facts: PoolFacts,
): Progress {
  const { name, report, target, otherPools, renderFailure, aliveUntil = 0 } = member;
  const { spec, now } = facts;
  if (isUnderway(report?.grant) && isAlive(member, now))
    return { moving: { reason: "Applying", message: "finishing an earlier grant", until: aliveUntil } };
  if (otherPools?.length) return stalled("Blocked", `also in pool ${listed(otherPools)}`);
  const isCanary = rollout.canaries.includes(name);
  if (isCanary && rollout.halt?.soakFailedAt)
    return progressOfRevert(member, gate, Date.parse(rollout.halt.soakFailedAt), now);
  if (renderFailure) return stalled("RenderFailed", renderFailure);
  if (member.awaitedFacts) return progressWithoutFacts(member, member.awaitedFacts, now);
  if (target === undefined) return {};
  const outage = outageOf(member, now);
  const lost = outage?.reason === "AgentUnreachable" ? stalled(outage.reason, outage.message) : undefined;
  const obstacle = isCanary && isUpdated(member) ? (outage?.message ?? report?.trouble) : undefined;
  if (obstacle) return lost ?? stalled("Blocked", `as a canary, ${obstacle}`);
  if (isCanary && now >= (soakDeadline(rollout, facts) ?? Infinity) && !report?.soak?.passed)
    return stalled(
      "AgentUnreachable",
      "the agent has not answered for its soak; upgrade it if it is older than the controller",
    );
  if (isUpdated(member) && gate === undefined) return {};
  if (lost) return lost;
  if (report?.trouble) return stalled("Blocked", report.trouble);
  if (report?.offered !== target) {
    if (spec.paused || rollout.halt) return {};
    const until = Math.min((member.offeredAt ?? now) + ANSWER_MS, aliveUntil);
    if (now < until) return { moving: { reason: "Planning", message: "planning", until } };
    return stalled("AgentUnreachable", "the agent has not answered the offer");
  }
  return progressWithPlan(member, report, gate);
}

/** An agent's first report follows its first heartbeat at once, so until then the machine counts as moving. */
function progressWithoutFacts(member: Member, message: string, now: number): Progress {
  const { report, aliveUntil = 0 } = member;
  const outage = outageOf(member, now);
  if (outage?.reason === "AgentUnreachable") return stalled(outage.reason, outage.message);
  if (!report) return { moving: { reason: "Planning", message: "reporting its facts", until: aliveUntil } };
  if (report.trouble) return stalled("Blocked", report.trouble);
  return stalled(
    "AwaitingFacts",
    report.facts ? message : `${message}; upgrade it if it is older than the controller`,
  );
}

/** The progress of a canary after a failed soak. */
function progressOfRevert(member: Member, gate: Gate | undefined, since: number, now: number): Progress {
  const { revertTo, report, aliveUntil = 0 } = member;
  if (!report || revertTo === undefined)
    return stalled("Blocked", "it has no earlier revision to go back to");
  if (report.applied === revertTo) return {};
  if (hasFailedToRevert(member)) return stalled("Blocked", `it could not go back: ${report.grant?.message}`);
  if (report.trouble) return stalled("Blocked", report.trouble);
  if (report.offered === revertTo && now < aliveUntil) return progressWithPlan(member, report, gate);
  const until = Math.min(since + ANSWER_MS, aliveUntil);
  if (now < until) return { moving: { reason: "Planning", message: "planning to go back", until } };
  return stalled("AgentUnreachable", "the agent has not answered the order to go back");
}

/** The progress of a machine that has answered its offer, and has no slot. */
function progressWithPlan(member: Member, report: MachineReport, gate: Gate | undefined): Progress {
  if (gate === "approval" && report.plan)
    return stalled("AwaitingApproval", whatNeedsApproval(member, report.plan));
  if (gate === "budget") return stalled("BudgetExhausted", "too many others are unavailable");
  const waiting = waitingModule(member);
  if (waiting) {
    const reason = waiting.state === "Held" || waiting.state === "Drifted" ? waiting.state : "Blocked";
    return stalled(reason, `module ${waiting.name} is ${reason}: ${waiting.message}`);
  }
  return gate ? {} : stalled("Blocked", failureOf(member) ?? report.message);
}

function whatNeedsApproval(member: Member, plan: ReportedPlan): string {
  const { level, omitted, lostValues } = plan;
  const guessed = plan.disruptions.filter(isUndeclared).map(({ target }) => nameIn(target));
  const effects = [
    ...(guessed.length > 0 ? [`restarts the undeclared reader ${listed(guessed)}`] : []),
    ...(omitted ? [`releases the left-out module ${listed(omitted)}`] : []),
    ...(lostValues ? [`loses the generated value ${listed(lostValues)}`] : []),
    ...(willDrain(member, plan) ? ["drains the Node"] : []),
  ];
  return `the plan is a ${level}${effects.length > 0 ? `, which ${effects.join(", and ")}` : ""}`;
}

function degradationOf(member: Member, { halt }: Rollout): Standing["degraded"] {
  if (member.renderFailure) return { reason: "RenderFailed", message: member.renderFailure };
  const failedSoak = halt?.machine === member.name && halt.soakFailedAt ? halt.message : undefined;
  const failure = member.report?.trouble ?? failureOf(member) ?? failedSoak;
  if (failure) return { reason: "ApplyFailed", message: failure };
  const drifted = member.report?.modules.find(({ state }) => state === "Drifted");
  if (drifted) return { reason: "Drifted", message: `module ${drifted.name} is Drifted: ${drifted.message}` };
  return member.report?.unwell ? { reason: "Unhealthy", message: member.report.unwell } : undefined;
}
