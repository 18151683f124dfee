import { mergedClients } from "#model/client.ts";
import { isUndeclared, LEVELS } from "#model/disruption.ts";
import type { Drain } from "#model/pool.ts";
import { groupBy } from "#model/group-by.ts";
import type { PlanSummary, ReportedDisruption } from "#model/machine.ts";
import { waitsForPerson, type ModuleStatus } from "#model/plan.ts";
import type { MachineRow } from "#model/pool-report.ts";

/** What one machine would do, or why that is not known. */
export interface MachinePlan extends PlanSummary {
  machine: string;
  drain?: Drain;
  waiting: ModuleStatus[];
  error?: string;
}

export interface OutcomeGroup extends Omit<MachinePlan, "machine" | "drain" | "disruptionLevel"> {
  machines: string[];
  /** The most resources that any of the machines changes. */
  changes: number;
  /** One for each machine, if their Nodes are drained first. */
  drains?: Drain[];
}

export const NO_PLAN = {
  level: "none",
  changes: 0,
  resources: [],
  disruptions: [],
  waiting: [],
} satisfies Omit<MachinePlan, "machine">;

export function reportedPlanOf({ name, plan, modules, state, reason, message }: MachineRow): MachinePlan {
  const isUnknown = state === "Updating" || reason === "AgentUnreachable" || reason === "RenderFailed";
  if (isUnknown) return { machine: name, ...NO_PLAN, error: message };
  return {
    machine: name,
    ...NO_PLAN,
    ...plan,
    waiting: modules.filter((module) => waitsForPerson(module.state)),
  };
}

/** Groups the machines on which the same things would stop or wait. The most disruptive are printed last. */
export function groupOutcomes(plans: readonly MachinePlan[]): OutcomeGroup[] {
  const outcomeOf = (plan: MachinePlan): string =>
    JSON.stringify([
      [plan.error, plan.changes > 0, plan.omitted, plan.lostValues, plan.drain !== undefined],
      plan.disruptions
        .map(
          (each) => `${each.target} ${each.action} ${each.collateral} ${each.returns} ${isUndeclared(each)}`,
        )
        .toSorted(),
      plan.waiting.map(({ name, state, message }) => `${name} ${state} ${message}`).toSorted(),
    ]);
  const groups = Array.from(groupBy(plans, outcomeOf).values(), (own): OutcomeGroup => {
    const { level, disruptions, waiting, error, omitted, lostValues, drain } = own[0]!;
    return {
      machines: own.map(({ machine }) => machine),
      level,
      changes: own.reduce((most, { changes }) => Math.max(most, changes), 0),
      resources: [...new Set(own.flatMap(({ resources }) => resources))],
      disruptions: disruptions.map((each) => withClientsOn(own, each)),
      omitted,
      lostValues,
      drains: drain && own.flatMap((each) => each.drain ?? []),
      waiting,
      error,
    };
  });
  const rank = ({ level, changes, error }: OutcomeGroup): number =>
    error ? LEVELS.length + 1 : LEVELS.indexOf(level) + Number(changes > 0) / 2;
  return groups.toSorted((a, b) => rank(a) - rank(b) || b.machines.length - a.machines.length);
}

/** The disruption with its clients on all the machines. */
function withClientsOn(plans: readonly MachinePlan[], disruption: ReportedDisruption): ReportedDisruption {
  if (disruption.clients === undefined) return disruption;
  const alike = plans
    .flatMap(({ disruptions }) => disruptions)
    .filter(({ target, action }) => target === disruption.target && action === disruption.action);
  return { ...disruption, clients: mergedClients(alike.flatMap(({ clients = [] }) => clients)) };
}
