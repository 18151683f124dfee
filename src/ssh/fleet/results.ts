// How each machine stands when a command ends.
import type { Shown } from "#fleet/exchange.ts";
import { poolReport } from "#fleet/report.ts";
import type { Standing } from "#fleet/rollout/standing.ts";
import { mergedClients, namesByAddress } from "#model/client.ts";
import { stampConditions } from "#model/condition.ts";
import { Failure } from "#model/diagnostic.ts";
import type { State } from "#model/plan.ts";
import type { MachineRow, PoolReport } from "#model/pool-report.ts";
import type { Rollout } from "#model/pool.ts";
import type { MachineDocument } from "#config/documents/document.ts";
import type { MachineResult } from "#report/fleet/result.ts";
import type { PlanReport } from "#report/plan-report.ts";
import { awaitedPlans } from "./approvals.ts";
import type { Peer } from "./peer.ts";
import type { PoolRun } from "./pool-run.ts";

type Verdict = Pick<MachineResult, "state" | "reason" | "message" | "hasError" | "isInReport">;

const WAITING: State[] = ["Drifted", "Held", "Blocked", "AwaitingApproval"];
const NOT_REACHED = new Set(["Unreachable", "LinkLost", "SudoFailed", "NoRuntime"]);

interface Surroundings {
  standing?: Standing;
  halt?: Rollout["halt"];
  isPaused: boolean;
  awaitsApproval: boolean;
  /** Why the budget is used up. */
  outages?: string;
  /** Why a rollout that has run went no further. */
  stall?: { reason: string; message: string };
}

export function resultsOf(
  peers: readonly Peer[],
  runs: readonly PoolRun[],
  roster: readonly MachineDocument[],
): MachineResult[] {
  const awaited = new Set(awaitedPlans(runs).map(([machine]) => machine));
  const known = new Map<string, { pool?: string; around: Surroundings }>();
  for (const { pool, decision, spec, hasRun } of runs) {
    const stall = decision.conditions.find(
      ({ type, status }) => hasRun && type === "Stalled" && status === "True",
    );
    const outages = decision.conditions.find(({ type }) => type === "Ready")?.message;
    for (const standing of decision.standings)
      known.set(standing.name, {
        pool: pool.isDeclared ? pool.name : undefined,
        around: {
          standing,
          halt: decision.rollout.halt,
          isPaused: spec.paused,
          awaitsApproval: awaited.has(standing.name),
          outages,
          stall,
        },
      });
  }
  const names = machineNames(peers, roster);
  return peers
    .filter(({ isChosen }) => isChosen)
    .map((peer) => {
      const { pool, around } = known.get(peer.name) ?? {};
      const verdict = verdictOn(peer, around);
      const plan = verdict.state === "Failed" && peer.done.length > 0 ? undefined : peer.answer?.report.plan;
      const shown = shownOf(peer, verdict).map((each) => withClientsNamed(each, names));
      return { name: peer.name, pool, ...verdict, plan: peer.trouble ? undefined : plan, shown };
    });
}

export function troubleOn({ trouble }: Peer): Verdict | undefined {
  if (!trouble) return undefined;
  const { reason, message, isAmidChange } = trouble;
  if (!isAmidChange)
    return { state: NOT_REACHED.has(reason) ? "Unreachable" : "Failed", reason, message, hasError: true };
  const said = `what came of its change is not known (${message}). It finishes by itself, and the next command finds out`;
  return { state: "Unknown", reason, message: said, hasError: true };
}

function verdictOn(peer: Peer, around: Surroundings | undefined): Verdict {
  const { name, offering, answer, isBack } = peer;
  const trouble = troubleOn(peer);
  if (trouble) return trouble;
  if (offering instanceof Failure)
    return { state: "Blocked", reason: offering.reason, message: offering.message };
  if (!answer || !around)
    return { state: "Skipped", reason: "NoPool", message: "no Pool selects it, so it stays as it is" };
  const { standing, halt, isPaused, awaitsApproval, outages, stall } = around;
  const { report, target, shown } = answer;
  if (halt?.machine === name) {
    const stuck =
      standing?.stalled && halt.soakFailedAt && peer.done.length > 0 ? `; ${standing.stalled.message}` : "";
    return { state: "Failed", reason: "Halted", message: halt.message + (isBack ? "; it went back" : stuck) };
  }
  if (report.trouble)
    return { state: "Failed", reason: "AgentTrouble", message: report.trouble, hasError: true };
  if (peer.done.length > 0 && report.grant?.phase === "Failed")
    return { state: "Failed", reason: "Halted", message: report.grant.message ?? "its change failed" };
  const { modules } = shown.report;
  const moduleIn = (state: State): Verdict | undefined => {
    const module =
      modules.find((each) => each.state === state && each.reason !== "NeedsModule") ??
      modules.find((each) => each.state === state);
    return (
      module && {
        state,
        reason: module.reason,
        message: `module ${module.name}: ${module.message}`,
        isInReport: true,
      }
    );
  };
  if (awaitsApproval) {
    const why = standing?.stalled?.reason === "AwaitingApproval" ? standing.stalled.message : undefined;
    return {
      state: "AwaitingApproval",
      reason: "AwaitingApproval",
      message: why ?? `the plan is a ${report.plan?.level}`,
    };
  }
  const waiting = moduleIn("Failed") ?? WAITING.flatMap((state) => moduleIn(state) ?? [])[0];
  if (waiting) return waiting;
  if (report.plan || report.applied !== target || modules.some(({ state }) => state === "Pending")) {
    const pending = (reason: string, message: string): Verdict => ({ state: "Pending", reason, message });
    if (halt)
      return pending(
        "Halted",
        `${isBack ? "it went back" : "it was left as it is"}, since ${halt.machine} halted the rollout`,
      );
    if (isPaused) return pending("Paused", "its Pool is paused");
    if (standing?.stalled?.reason === "BudgetExhausted")
      return pending("BudgetExhausted", `too many others are unavailable (${outages})`);
    if (standing?.stalled) return pending(standing.stalled.reason, standing.stalled.message);
    if (stall) return pending(stall.reason, `the rollout is stalled (${stall.message})`);
    return { ...pending("Changes", "it has changes to make"), isInReport: true };
  }
  if (report.unwell) return { state: "Failed", reason: "Unhealthy", message: report.unwell };
  return { state: "Ready", reason: "AsDeclared", message: "as declared", isInReport: true };
}

/** After work, the rest is shown only if something is left to approve or to wait for. */
function shownOf({ done, answer, trouble }: Peer, { state }: Verdict): Shown<PlanReport>[] {
  if (trouble || !answer) return done;
  if (done.length === 0) return [answer.shown];
  if (state === "AwaitingApproval" || (state === "Pending" && answer.report.plan))
    return [...done, answer.shown];
  // A reboot leaves its modules Pending in the report of the run that began it.
  const last = done.at(-1)!;
  const isRebooted = last.report.modules.some(({ reason }) => reason === "Rebooting");
  return isRebooted ? [...done, answer.shown] : done;
}

/** What a document says wins over what a machine claims. */
function machineNames(peers: readonly Peer[], roster: readonly MachineDocument[]): Map<string, string> {
  const reported = peers.flatMap(({ name, sight }) =>
    (sight?.facts.addresses ?? []).map((address) => ({ name, address })),
  );
  const declared = roster.map(({ name, spec }) => ({ name, address: spec.address }));
  return new Map([...namesByAddress(reported), ...namesByAddress(declared)]);
}

function withClientsNamed(
  { report, text }: Shown<PlanReport>,
  names: ReadonlyMap<string, string>,
): Shown<PlanReport> {
  const disruptions = report.disruptions.map((each) =>
    each.clients ? { ...each, clients: mergedClients(each.clients, names) } : each,
  );
  return { report: { ...report, disruptions }, text };
}

/** As `pool status` has it. */
export function reportOfPool({ pool, spec, facts, decision }: PoolRun): PoolReport {
  const { conditions, counts, rollout } = decision;
  const members = new Map(facts.members.map((member) => [member.name, member]));
  const status = {
    ...counts,
    conditions: stampConditions(conditions, undefined, facts.now),
    revisions: [],
    rollout,
  };
  const machines = pool.peers.map(({ name, document }) => ({ name, document, otherPools: [] }));
  const report = poolReport(
    { name: pool.name, spec, selectors: spec, status, modules: [], machines },
    {
      paused: spec.paused,
      current: true,
      warnings: [],
      now: facts.now,
      machine: (name) => {
        const member = members.get(name)!;
        const orders = { version: 1, pool: pool.name, revision: member.target ?? "", offeredAt: "" } as const;
        return { ...member, orders, overrides: [], drain: { node: name } };
      },
    },
  );
  const rows = report.machines.map((row, index): MachineRow => {
    const { trouble } = pool.peers[index]!;
    const cause = trouble && { reason: "AgentUnreachable", message: trouble.message };
    return cause ? { ...row, state: "Stalled", ...cause, unready: cause } : row;
  });
  // The fleet's approval covers all its pools.
  return { ...report, machines: rows, approval: undefined };
}
