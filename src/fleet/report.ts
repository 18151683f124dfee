// A pool as `pool status` and the dashboard show it.
import { isTrue } from "#model/condition.ts";
import { Failure } from "#model/diagnostic.ts";
import { lossesOf, type Drain } from "#model/pool.ts";
import { publicDigest } from "#model/fingerprint.ts";
import { stillApplies, type RemoteOverride } from "#model/machine.ts";
import type { MachineRow, PoolReport } from "#model/pool-report.ts";
import type { Pool, Selection } from "./revisions/selection.ts";
import { approvalsOf, awaitsApproval } from "./rollout/slots.ts";
import {
  currentPlan,
  isAlive,
  STOPPED,
  willDrain,
  withRevert,
  type Member,
  type PoolFacts,
} from "./rollout/facts.ts";
import { review } from "./rollout/index.ts";
import type { Standing } from "./rollout/standing.ts";
import type { MachineState } from "./status.ts";

export type MachineView = MachineState & { overrides: RemoteOverride[]; drain: Drain };

export interface PoolView extends Pick<PoolReport, "paused" | "current" | "warnings"> {
  machine: (name: string) => MachineView;
  now: number;
}

/** The conditions and counts are the stored ones. The rows come from the rules by which the rollout decides. */
export function poolReport({ name, spec, status, machines }: Selection, view: PoolView): PoolReport {
  const { paused, current, warnings, now } = view;
  const members = machines.map(({ name: machine, otherPools }) => {
    const known = view.machine(machine);
    return {
      ...known,
      name: machine,
      otherPools,
      target: known.orders?.revision || known.report?.offered,
      offeredAt: known.orders && Date.parse(known.orders.offeredAt),
      losses: lossesOf(known.drain.pods ?? []),
    };
  });
  const facts = { spec: spec instanceof Failure ? STOPPED : spec, before: status?.rollout, members, now };
  const rows = review(facts).map((each, index) => rowOf(each, members[index]!, { status, paused }, facts));
  const awaited = rows.flatMap(({ plan }) => (plan?.awaitsApproval ? approvalsOfRow(plan) : []));
  const latest = status?.revisions.at(-1)?.name;
  return {
    version: 1,
    name,
    current,
    paused,
    halted: status?.rollout.halt !== undefined,
    revision: status?.revision,
    rolledBackFrom: latest === status?.revision ? undefined : latest,
    rolledBack: status?.rolledBack,
    machineCount: status?.machineCount ?? 0,
    updatedMachineCount: status?.updatedMachineCount ?? 0,
    updatingMachineCount: status?.updatingMachineCount ?? 0,
    readyMachineCount: status?.readyMachineCount ?? 0,
    unavailableMachineCount: status?.unavailableMachineCount ?? 0,
    degradedMachineCount: status?.degradedMachineCount ?? 0,
    conditions: status?.conditions ?? [],
    revisions: status?.revisions ?? [],
    machines: rows,
    approval: awaited.length > 0 ? publicDigest(awaited).slice(0, 12) : undefined,
    warnings,
  };
}

/** The entries of `spec.approved` for a plan as it is shown. */
export function approvalsOfRow(plan: NonNullable<MachineRow["plan"]>): string[] {
  return approvalsOf(plan, lossesOf(plan.drain?.pods ?? []));
}

type PoolState = Pick<Pool, "status"> & { paused: boolean };

function rowOf(
  standing: Standing,
  machine: Member & MachineView,
  pool: PoolState,
  { spec, before, now }: PoolFacts,
): MachineRow {
  const member = withRevert(machine, before);
  const { name, unready, degraded } = standing;
  const plan = standing.holdsSlot ? undefined : currentPlan(member);
  const obstacle = pool.status?.obstacles?.find(({ machines }) => machines?.includes(name) ?? true);
  const stall = obstacle && { reason: obstacle.reason, message: obstacle.message };
  return {
    name,
    ...(stall && !standing.moving ? { state: "Stalled", ...stall } : progressOf(standing, pool)),
    unready,
    degraded: stall?.reason === "RenderFailed" ? stall : degraded,
    canary: before?.canaries.includes(name) || undefined,
    applied: member.report?.applied,
    modules: modulesOf(machine),
    plan: plan && {
      ...plan,
      awaitsApproval: isAlive(member, now) && awaitsApproval(member, plan, spec),
      drain: willDrain(member, plan) ? machine.drain : undefined,
    },
  };
}

function modulesOf({ report, overrides }: MachineView): MachineRow["modules"] {
  return (report?.modules ?? []).map((reported) => {
    const { evidence: _evidence, ...module } = reported;
    return { ...module, requested: overrides.find((override) => stillApplies(override, [reported]))?.type };
  });
}

function progressOf(
  { name, moving, stalled, isUpdated }: Standing,
  { paused, status }: PoolState,
): Pick<MachineRow, "state" | "reason" | "message"> {
  if (moving) return { state: "Updating", reason: moving.reason, message: moving.message };
  // While the rollout moves, the budget comes free by itself.
  const isMoving = isTrue(status?.conditions, "Updating");
  if (stalled && !(isMoving && stalled.reason === "BudgetExhausted")) return { state: "Stalled", ...stalled };
  if (isUpdated) return { state: "Updated", reason: "Updated", message: "at the current revision" };
  const halt = status?.rollout.halt;
  if (halt)
    return {
      state: halt.machine === name ? "Stalled" : "Waiting",
      reason: "Halted",
      message: halt.machine === name ? halt.message : `the pool is halted by ${halt.machine}`,
    };
  if (paused) return { state: "Waiting", reason: "Paused", message: "the pool is paused" };
  return { state: "Waiting", reason: "Queued", message: "waiting for a turn" };
}
