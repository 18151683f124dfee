import { Selector, type Selection } from "../../fleet/revisions/selection.ts";
import { approvalsOf, awaitsApproval } from "../../fleet/rollout/approvals.ts";
import {
  currentPlan,
  isAlive,
  STOPPED,
  willDrain,
  type Member,
  type PoolFacts,
  withWayBack,
} from "../../fleet/rollout/facts.ts";
import { review } from "../../fleet/rollout/index.ts";
import type { Standing } from "../../fleet/rollout/standing.ts";
import { keyOf } from "../object.ts";
import { isTrue } from "../../model/condition.ts";
import { Failure } from "../../model/diagnostic.ts";
import { lossesOf, type Drain } from "../../model/drain.ts";
import { publicDigest } from "../../model/fingerprint.ts";
import { stillApplies } from "../../model/machine.ts";
import type { MachineRow, PoolReport } from "../../model/pool-report.ts";
import { lapseOf } from "./heartbeat.ts";
import { CONTROLLER_LEASE, isLed, isObserved } from "./observed.ts";
import { overridesOf } from "./overrides.ts";
import { generationsDigest, placeOfMachine, type MachineObject, type PoolObject } from "./resources.ts";
import type { FleetWatch } from "./watch.ts";

const selector = new Selector();

/** Every pool, by name. The conditions and counts are the controller's own, and the rows come from the same function. */
export function poolReports(watch: FleetWatch, now: number): PoolReport[] {
  return selector
    .select(watch.pools.values(), watch.modules.values(), watch.machines.values())
    .map((selection) => reportOf(watch, selection, now));
}

function reportOf(watch: FleetWatch, { pool, spec, modules, machines }: Selection, now: number): PoolReport {
  const { metadata, status } = pool;
  const members = machines.map(({ name, otherPools }) =>
    memberOf(watch, watch.machines.get(name)!, otherPools),
  );
  const facts = { spec: spec instanceof Failure ? STOPPED : spec, before: status?.rollout, members, now };
  const rows = review(facts).map((standing, index) =>
    rowOf(standing, withWayBack(members[index]!, status?.rollout), watch.machines.get(standing.name)!, pool, {
      ...facts,
      drain: watch.drains.of(standing.name),
    }),
  );
  const current = isObserved(pool) && status?.observedModules === generationsDigest(modules);
  const awaited = rows.flatMap(({ plan }) => (plan?.awaitsApproval ? approvalsOfRow(plan) : []));
  const latest = status?.revisions.at(-1)?.name;
  return {
    version: 1,
    name: metadata.name,
    current,
    paused: pool.spec?.paused === true,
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
    warnings: warningsOf(watch, current, now),
  };
}

/** The entries of `spec.approved` for a plan as it is shown. */
export function approvalsOfRow(plan: NonNullable<MachineRow["plan"]>): string[] {
  return approvalsOf(plan, lossesOf(plan.drain?.pods ?? []));
}

function warningsOf(watch: FleetWatch, isCurrent: boolean, now: number): string[] {
  if (watch.trouble) return [`this may be out of date: ${watch.trouble}`];
  if (!watch.leader.trouble && !isLed(watch.leader.get(keyOf(CONTROLLER_LEASE)), now))
    return ["no controller is running, so nothing moves and the conditions may be out of date"];
  return isCurrent ? [] : ["the controller has not yet seen the latest change"];
}

function memberOf(
  watch: FleetWatch,
  { metadata: { name, uid = "" }, status }: MachineObject,
  otherPools: string[],
): Member {
  const key = keyOf(placeOfMachine(name));
  const [orders, beat] = [watch.orders.get(key), watch.beats.get(key)];
  return {
    name,
    uid,
    otherPools,
    target: orders?.revision || status?.offered,
    offeredAt: orders && Date.parse(orders.offeredAt),
    aliveUntil: beat && lapseOf(beat),
    report: status,
    node: watch.nodes.get(name),
    losses: lossesOf(watch.drains.of(name).pods ?? []),
  };
}

function rowOf(
  standing: Standing,
  member: Member,
  machine: MachineObject,
  pool: PoolObject,
  { spec, before, now, drain }: PoolFacts & { drain: Drain },
): MachineRow {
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
      drain: willDrain(member, plan) ? drain : undefined,
    },
  };
}

function modulesOf(machine: MachineObject): MachineRow["modules"] {
  const overrides = overridesOf(machine);
  return (machine.status?.modules ?? []).map((reported) => {
    const { evidence: _evidence, ...module } = reported;
    return { ...module, requested: overrides.find((override) => stillApplies(override, [reported]))?.type };
  });
}

function progressOf(
  { name, moving, stalled, isUpdated }: Standing,
  { spec, status }: PoolObject,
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
  if (spec?.paused) return { state: "Waiting", reason: "Paused", message: "the pool is paused" };
  return { state: "Waiting", reason: "Queued", message: "waiting for a turn" };
}
