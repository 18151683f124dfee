// Packages and accounts come first, in an intent of their own. All that depends on them is planned again afterwards.
import { addressOf } from "#model/address.ts";
import { distinctBy } from "#model/distinct.ts";
import { groupBy } from "#model/group-by.ts";
import { modulesOfGroup, type Group, type Work } from "#model/intent.ts";
import { isWithin, nameOf } from "#model/paths.ts";
import { phaseOf, type Prerequisite } from "#model/setting.ts";
import { placeOf, type Step } from "#model/step.ts";
import { handoverOf } from "../primitives/handover.ts";
import { concernsSystemd } from "../primitives/service/units/files.ts";
import type { Effects } from "./consumers/index.ts";
import { debtsFor, sourceSteps } from "./sources-first.ts";
import { neededBy, type Needs } from "./stages.ts";

export interface Deferral {
  /** The modules that cannot be applied whole in this intent. */
  modules: Set<string>;
  /** Their prerequisites, and then the handovers of those that have none to do yet. */
  stages: Group[][];
  consumers: Work["consumers"];
}

/** `groups` are the work as it would be with no prerequisites, in order. Undefined if there are none. */
export function deferralOf(effects: Effects, groups: readonly Group[], needs: Needs): Deferral | undefined {
  const prerequisites = groupBy(effects.steps.filter(phaseOfStep), ({ module }) => module);
  if (prerequisites.size === 0) return undefined;
  const reach = (name: string): string[] => neededBy(name, needs);
  const modules = deferredModules(groups, new Set(prerequisites.keys()), reach);
  // Modules that need each other's accounts create them in the same intent.
  const isNext = (name: string): boolean =>
    prerequisites.has(name) &&
    reach(name).every((other) => !prerequisites.has(other) || reach(other).includes(name));
  const next = [...modules].filter(isNext);
  const steps = groupBy(effects.steps, ({ module }) => module);
  const { input } = effects.forecast;
  const installs = next.some((name) => steps.get(name)?.some((step) => phaseOfStep(step) === "packages"));
  // A file that two modules declare is written by the first, and the other then finds it as declared.
  const sources = distinctBy(
    installs ? next.flatMap((name) => sourceSteps(effects, name)) : [],
    ({ id }) => id,
  );
  const firstOf = (name: string): Step[] =>
    sources.length > 0 ? sources.filter(({ module }) => module === name) : firstPhase(steps.get(name) ?? []);
  const groupOf = (name: string, own: Step[]): Group => {
    const isSources = own.some((step) => sources.includes(step)) || undefined;
    const actions =
      own.length > 0 && !isSources ? effects.scripted.filter((action) => action.modules.includes(name)) : [];
    return {
      modules: [{ name, inputs: input.inputs.get(name) }],
      needs: reach(name),
      steps: own,
      folders: groups
        .flatMap(({ folders }) => (isSources ? folders : []))
        .filter((folder) => own.some((step) => isWithin(placeOf(step) ?? "/", folder))),
      actions,
      handover: {
        ...handoverOf(input, steps.get(name) ?? [], effects.disruptions.get(name) ?? [], {
          steps: own,
          actions,
        }),
        isSources,
      },
    };
  };
  const stages = [
    next.map((name) => groupOf(name, firstOf(name))),
    [...modules].filter((name) => !next.includes(name)).map((name) => groupOf(name, [])),
  ];
  return {
    modules,
    stages: stages.filter(({ length }) => length > 0),
    consumers: debtsFor(effects, sources),
  };
}

/** The step that creates an account also sets its id, so the step for that id is not a phase of its own. */
function phaseOfStep({ operation, skipped }: Step): Prerequisite | undefined {
  if (operation?.type !== "setting" || operation.marks || skipped) return undefined;
  const phase = phaseOf(operation.setting, operation.after);
  return phase === "accounts" && !operation.account && operation.before === undefined ? undefined : phase;
}

/** Packages come before accounts, since a package may create a declared account. */
function firstPhase(steps: Step[]): Step[] {
  const packages = steps.filter((step) => phaseOfStep(step) === "packages");
  if (packages.length > 0) return [...masksAmong(steps), ...packages];
  // The fields that a new account is made with are ours from then on, so that a change to one is drift.
  const isMadeWith = ({ resource, operation: own }: Step): boolean =>
    own?.type === "setting" &&
    steps.some(
      (step) =>
        step.resource === resource &&
        step.operation?.type === "setting" &&
        step.operation.account?.[own.setting.field!] !== undefined,
    );
  return steps.filter((step) => phaseOfStep(step) ?? isMadeWith(step));
}

/**
 * Masks are written along with the packages, so that no script starts a masked unit. A unit that must first be stopped
 * is masked later, since stopping it needs its file.
 */
function masksAmong(steps: readonly Step[]): Step[] {
  const stopped = steps.flatMap(({ operation }) => (operation?.type === "run" ? operation.target : []));
  return steps.filter(({ verdict, operation }) => {
    if (verdict !== "create" || operation?.type !== "path" || !concernsSystemd(operation.path)) return false;
    const { path, after } = operation;
    return (
      after.type === "link" &&
      after.target === "/dev/null" &&
      !stopped.includes(addressOf("service", nameOf(path)))
    );
  });
}

/**
 * A module that shares a restart with a deferred one is deferred too, so that the service restarts only once. Modules
 * that the prerequisites need are not.
 */
function deferredModules(
  groups: readonly Group[],
  owners: ReadonlySet<string>,
  reach: (name: string) => string[],
): Set<string> {
  const deferred = new Set(
    groups.flatMap(modulesOfGroup).filter((name) => [name, ...reach(name)].some((each) => owners.has(each))),
  );
  const needed = new Set([...owners].flatMap(reach));
  for (const group of groups) {
    if (![...modulesOfGroup(group), ...group.needs].some((name) => deferred.has(name))) continue;
    for (const name of modulesOfGroup(group)) if (!needed.has(name)) deferred.add(name);
  }
  return deferred;
}
