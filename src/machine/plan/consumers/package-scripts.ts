import { addressOf } from "#model/address.ts";
import type { Disruption } from "#model/disruption.ts";
import { groupBy } from "#model/group-by.ts";
import type { Action } from "#model/intent.ts";
import { operationsOf, type Step } from "#model/step.ts";
import type { Unit } from "#model/unit.ts";
import {
  DONE_TO,
  isSamePackage,
  servicesOf,
  type TransactionChange,
} from "../../primitives/setting/package-changes.ts";
import { collateralOf, type Running } from "../../primitives/service/blast.ts";
import { undeclared } from "./readers.ts";

/** What the packages' scripts may do to running services: one action for each module and service. */
export function scriptedActions(steps: readonly Step[], running: () => Running | undefined): Action[] {
  const ofPackages = steps.filter(({ operation }) => operation?.type === "setting" && operation.transaction);
  return [...groupBy(ofPackages, ({ module }) => module)].flatMap(([module, own]) => {
    const now = running();
    if (now === undefined) return [];
    const operations = operationsOf(own, "setting");
    const actions = new Map<Unit, Action>();
    for (const change of operations[0]?.transaction?.changes ?? []) {
      const isNamed = operations.some(({ setting }) => isSamePackage(change.name, setting.name));
      for (const unit of servicesOf(change, now.units))
        if (!actions.has(unit)) actions.set(unit, actionOn(unit, change, { module, isNamed, now }));
    }
    return [...actions.values()];
  });
}

function actionOn(
  { name, invocationId }: Unit,
  change: TransactionChange,
  { module, isNamed, now }: { module: string; isNamed: boolean; now: Running },
): Action {
  const target = addressOf("service", name);
  const verb = change.action === "remove" ? "stop" : "restart";
  const because = `package ${change.name} is ${DONE_TO[change.action]}${verb === "stop" ? "" : ", and its scripts may restart it"}`;
  const fate = verb === "stop" ? "never" : "itself";
  const own: Disruption = {
    target,
    action: verb,
    because,
    collateral: !isNamed,
    returns: isNamed ? undefined : fate,
  };
  return {
    target,
    verb,
    consumer: undeclared(name),
    because,
    modules: [module],
    instance: invocationId,
    reaction: "restart",
    disruptions: [own, ...collateralOf(now, name, verb)],
    inputs: {},
    guards: [],
  };
}
