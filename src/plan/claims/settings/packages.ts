import type { SettingClaim } from "../../../model/claim.ts";
import type { Disruption } from "../../../model/disruption.ts";
import { groupBy } from "../../../model/group-by.ts";
import type { Action } from "../../../model/intent.ts";
import { operationsOf, type Step } from "../../../model/step.ts";
import type { Transaction } from "../../../model/system.ts";
import { isRunning, type Unit } from "../../../model/unit.ts";
import type { Draft } from "../draft.ts";
import { collateralOf, type Running } from "../../consumers/blast.ts";
import { undeclared } from "../../consumers/readers.ts";
import { templateOf } from "../../units/files.ts";

type Change = Transaction["changes"][number];

const DONE_TO = { install: "installed", upgrade: "replaced", remove: "removed", configure: "configured" };

/** apt and dnf leave the architecture out where it is the machine's own. */
export function isSamePackage(a: string, b: string): boolean {
  return a === b || [`${a}:`, `${a}.`].some((start) => isArchitecture(b, start));
}

function isArchitecture(name: string, start: string): boolean {
  return (
    name.startsWith(start) &&
    (start.endsWith(":") || /^(noarch|\w+64\w*|i686|s390x)$/.test(name.slice(start.length)))
  );
}

/** Blocks a module whose transaction would go against what is declared. */
export function checkTransactions(draft: Draft, claims: readonly SettingClaim[]): void {
  for (const [module, { changes }] of draft.input.observation.settings?.transactions ?? []) {
    for (const change of changes) {
      const rival = claims.find((claim) => goesAgainst(change, claim));
      if (rival === undefined) continue;
      const message = `package ${change.name} would be ${DONE_TO[change.action]}, against what module ${rival.origin.module} declares`;
      draft.block(module, "PackageConflict", message);
    }
  }
}

export function goesAgainst(
  { name, action, version = "" }: Change,
  { setting, value }: Pick<SettingClaim, "setting" | "value">,
): boolean {
  if (setting.type !== "package" || !isSamePackage(name, setting.name)) return false;
  if (setting.field === undefined) return action === (value === undefined ? "install" : "remove");
  const bare = (text: string): string => `${text.replace(/^\d+:/, "")}-`;
  return (action === "install" || action === "upgrade") && !bare(version).startsWith(bare(value ?? ""));
}

/** The running services that a change's package brought, and that its scripts may therefore restart or stop. */
export function servicesOf({ units }: Change, running: ReadonlyMap<string, Unit>): Unit[] {
  if (units.length === 0) return [];
  return [...new Set(running.values())].filter(
    (unit) =>
      isRunning(unit) &&
      [unit.name, ...unit.aliases, ...templateOf(unit.name)].some((name) => units.includes(name)),
  );
}

/** One for each module and service. It is the packages' scripts that take them, if anything does. */
export function scriptedActions(steps: readonly Step[], running: () => Running | undefined): Action[] {
  const ofPackages = steps.filter(({ operation }) => operation?.type === "setting" && operation.transaction);
  return [...groupBy(ofPackages, ({ module }) => module)].flatMap(([module, own]) => {
    const operations = operationsOf(own, "setting");
    const now = running();
    const actions = new Map<Unit, Action>();
    for (const change of operations[0]?.transaction?.changes ?? []) {
      const isNamed = operations.some(({ setting }) => isSamePackage(change.name, setting.name));
      for (const unit of now ? servicesOf(change, now.units) : [])
        if (now && !actions.has(unit)) actions.set(unit, actionOn(unit, change, { module, isNamed, now }));
    }
    return [...actions.values()];
  });
}

function actionOn(
  { name, invocationId }: Unit,
  change: Change,
  { module, isNamed, now }: { module: string; isNamed: boolean; now: Running },
): Action {
  const target = `service:${name}`;
  const verb = change.action === "remove" ? "stop" : "restart";
  const because = `package ${change.name} is ${DONE_TO[change.action]}${verb === "stop" ? "" : ", and its scripts may restart it"}`;
  const returns = isNamed ? undefined : verb === "stop" ? "never" : "itself";
  const own: Disruption = { target, action: verb, because, collateral: !isNamed, returns };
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
